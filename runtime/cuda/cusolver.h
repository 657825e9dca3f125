// The cuSOLVER shim.
#pragma once

#include "runtime/cuda/pass.h"
#include "runtime/cuda/primary_context.h"
#include "runtime/dynamic_library.h"

struct cusolverDnContext;
struct cusolverDnParams;
struct gesvdjInfo;

namespace ingot::runtime {

// A handle. A routine that is not batched takes a batch of one.
class Cusolver {
 public:
  explicit Cusolver(PrimaryContext& context);

  // These two take 64-bit pivots.
  void getrf(Pass& pass, const Lapack& p);
  void getrs(Pass& pass, const Lapack& p);
  void potrf(Pass& pass, const Lapack& p);
  // It takes a table of pointers to the members.
  void potrf_batched(Pass& pass, const Lapack& p, Array a);
  void geqrf(Pass& pass, const Lapack& p);
  void ungqr(Pass& pass, const Lapack& p);
  // These two read the upper triangle.
  void heev(Pass& pass, const Lapack& p);
  void heev_batched(Pass& pass, const Lapack& p);
  void gesvd(Pass& pass, const Lapack& p);
  // It needs room for all of U and V even if they are not wanted, and gives V rather than its adjoint.
  void gesvd_batched(Pass& pass, const Lapack& p, Array u, Array v);

 private:
  cusolverDnContext* on(CUstream stream);
  // Calls one of the 64-bit routines, with the two workspaces that `measure` asks for.
  void call(Pass& pass, const char* action, auto measure, auto routine, Array info, const auto&... arguments);

  std::shared_ptr<cusolverDnContext> handle_;
  std::shared_ptr<cusolverDnParams> options_;
  std::shared_ptr<gesvdjInfo> jacobi_options_;
  std::optional<CUstream> stream_;
};

LibraryDescription describe_cusolver();

}  // namespace ingot::runtime
