// A forked child inherits neither threads nor a working CUDA driver.
#pragma once

namespace ingot::runtime {

// Remembers the process in which it was made, without a system call for each question.
class ForkDetector {
 public:
  ForkDetector();
  bool has_forked() const;

 private:
  int generation_;
};

}  // namespace ingot::runtime
