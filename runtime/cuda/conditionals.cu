// Only the driver defines this. The kernel has a module to itself, so that a driver that refuses it harms no other.
extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);

// See Condition, in runtime/device.h.
extern "C" __global__ void ingot_set_condition(unsigned long long handle, const char* flag,
                                               const unsigned long long* record) {
  const bool has_just_failed = record && record[0] != ~0ull && record[1] == ~0ull;
  cudaGraphSetConditional(handle, *flag != 0 && !has_just_failed);
}
