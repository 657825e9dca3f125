// A stable merge sort of positions. Between kernels each is a word; a packed word has its key's rank in its upper half,
// which saves looking the key up again.
using Index = long long;
using Bits = unsigned long long;

constexpr int block_size = 256, per_thread = 8, tile_size = block_size * per_thread;

// INGOT_DTYPE, with DLPack's codes.
struct Type {
  unsigned char bits, code;
};
enum { Signed, Unsigned, Float };

// Keys as unsigned numbers in the same order.
struct Ranks {
  const void* keys;
  Type type;

  __device__ Bits operator[](Index i) const {
    return type.bits == 32 ? rank(((const unsigned*)keys)[i], 0xffu << 23)
                           : rank(((const Bits*)keys)[i], 0x7ffull << 52);
  }

  template <class Key>
  __device__ Key rank(Key key, Key infinity) const {
    const Key sign = ~(~Key{0} >> 1), magnitude = key & ~sign;
    if (type.code != Float) return type.code == Signed ? key ^ sign : key;
    return magnitude > infinity ? ~Key{0} : key & sign ? sign - magnitude : sign + magnitude;
  }
};

// An item's origin is where it lay when the tile was loaded.
struct Item {
  Bits rank;
  int origin;
};

// Padded, so that threads that each take neighbouring items use different banks.
struct Tile {
  static __device__ int slot(int i) { return i + i / per_thread; }

  __device__ Bits rank(int i) const { return ranks[slot(i)]; }
  __device__ Item operator[](int i) const { return {rank(i), origins[slot(i)]}; }
  __device__ void set(int i, Item item) {
    ranks[slot(i)] = item.rank;
    origins[slot(i)] = item.origin;
  }

  Bits ranks[tile_size + block_size];
  unsigned short origins[tile_size + block_size];
};

__device__ Index least(Index a, Index b) { return a < b ? a : b; }
__device__ Index greatest(Index a, Index b) { return a > b ? a : b; }

// Sorts this thread's own items, within runs of `width`. Only neighbours trade places, which keeps ties in order.
__device__ void sort_own_items(Tile& tile, int width) {
  const int own = threadIdx.x * per_thread;
  Item items[per_thread];
#pragma unroll
  for (int i = 0; i < per_thread; ++i) items[i] = tile[own + i];
#pragma unroll
  for (int round = 0; round < per_thread; ++round) {
#pragma unroll
    for (int i = 1 + round % 2; i < per_thread; i += 2) {
      const Item left = items[i - 1], right = items[i];
      const bool trade = (i & (width - 1)) != 0 && right.rank < left.rank;
      items[i - 1] = trade ? right : left;
      items[i] = trade ? left : right;
    }
  }
#pragma unroll
  for (int i = 0; i < per_thread; ++i) tile.set(own + i, items[i]);
  __syncthreads();
}

// Merges [first, middle) and [middle, end) in place. Each thread finds where the merge stands at its own items.
__device__ void merge(Tile& tile, int first, int middle, int end) {
  const int own = threadIdx.x * per_thread, sum = middle + own;  // of the two runs' cursors
  int left = max(first, sum - end);
  for (int high = min(middle, own); left < high;) {
    const int probe = (left + high) / 2;
    if (tile.rank(probe) <= tile.rank(sum - 1 - probe))
      left = probe + 1;
    else
      high = probe;
  }
  int right = sum - left;
  Item items[per_thread];
#pragma unroll
  for (int i = 0; i < per_thread; ++i)
    if (own + i < end)
      items[i] = tile[right == end || (left < middle && tile.rank(left) <= tile.rank(right)) ? left++ : right++];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < per_thread; ++i)
    if (own + i < end) tile.set(own + i, items[i]);
  __syncthreads();
}

// Two neighbouring runs of words in a row.
struct Pair {
  const Bits* words;
  Index left_count, right_count;
  Ranks row;
  bool is_packed;

  __device__ Bits rank(Index i) const { return is_packed ? words[i] : row[words[i]]; }

  // How many of the first `count` merged words are from the left run. A warp searches, with a probe for each lane.
  __device__ Index split(Index count) const {
    Index low = greatest(count - right_count, 0), high = least(count, left_count);
    while (low < high) {
      const Index step = (high - low + 31) / 32, probe = low + threadIdx.x % 32 * step;
      int taken = probe < high && rank(probe) <= rank(left_count + count - 1 - probe);
      for (int distance = 16; distance > 0; distance /= 2) taken += __shfl_xor_sync(~0u, taken, distance);
      high = least(high, low + taken * step);
      if (taken > 0) low += (taken - 1) * step + 1;
    }
    return low;
  }
};

// Sorts each run of `width`, a power of two. A block has one run of a long row, or as many short rows as fit.
extern "C" __global__ void __launch_bounds__(256)
    ingot_sort_runs(const void* keys, Type type, Bits* words, Index rows, Index length, int width, int is_packed) {
  __shared__ Tile tile;
  const unsigned tiles_per_row = (length + tile_size - 1) / tile_size;
  const Index first_row = (Index)(blockIdx.x / tiles_per_row) * (tile_size / width);
  const Index first_column = (Index)(blockIdx.x % tiles_per_row) * tile_size;
  const auto column = [&](int i) { return first_column + (i & (width - 1)); };
  const auto place = [&](int i) {
    const Index row = first_row + i / width;
    return row < rows && column(i) < length ? row * length + column(i) : -1;
  };

  // The padding starts behind the keys and is less than none of them, so it stays there.
  for (int i = threadIdx.x; i < tile_size; i += block_size)
    tile.set(i, {place(i) < 0 ? ~0ull : Ranks{keys, type}[place(i)], i});
  __syncthreads();
  sort_own_items(tile, width);
  for (int size = per_thread; size < width; size *= 2) {
    const int first = threadIdx.x * per_thread & -(2 * size);
    merge(tile, first, first + size, first + 2 * size);
  }
  for (int i = threadIdx.x; i < tile_size; i += block_size)
    if (place(i) >= 0) words[place(i)] = (is_packed ? tile.rank(i) << 32 : 0) | column(tile[i].origin);
}

// Merges pairs of runs of `width`, a power of two of tiles. A block writes one tile.
extern "C" __global__ void __launch_bounds__(256)
    ingot_merge_runs(const void* keys, Type type, Bits* to, const Bits* from, Index length, Index width, int is_packed,
                     int is_last) {
  __shared__ Tile tile;
  __shared__ Index splits[2];
  const unsigned tiles_per_row = (length + tile_size - 1) / tile_size;
  const Index row_start = blockIdx.x / tiles_per_row * length, column = (Index)(blockIdx.x % tiles_per_row) * tile_size;
  const Index start = column & -(2 * width), done = column - start, left_count = least(width, length - start);
  const Pair pair{from + row_start + start,
                  left_count,
                  least(width, length - start - left_count),
                  {(const char*)keys + row_start * (type.bits / 8), type},
                  is_packed != 0};
  const int count = least(tile_size, length - column), warp = threadIdx.x / 32;

  if (warp < 2) {
    const Index split = pair.split(done + warp * count);
    if (threadIdx.x % 32 == 0) splits[warp] = split;
  }
  __syncthreads();
  const Index left = splits[0], right = left_count + done - left;
  const int middle = splits[1] - left;
  const auto source = [&](int i) { return i < middle ? left + i : right + (i - middle); };

  for (int i = threadIdx.x; i < count; i += block_size) tile.set(i, {pair.rank(source(i)), i});
  __syncthreads();
  merge(tile, 0, middle, count);
  for (int i = threadIdx.x; i < count; i += block_size)
    to[row_start + column + i] = !is_packed ? pair.words[source(tile[i].origin)]
                                 : is_last  ? (unsigned)tile.rank(i)
                                            : tile.rank(i);
}
