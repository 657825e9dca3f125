// Calls a compiled graph from C++17, on the CPU or the GPU, whichever it was compiled for.
#include <cmath>
#include <cstdlib>
#include <ingot/ingot.hpp>
#include <iostream>
#include <vector>

#include "classifier.h"

int main() try {
  ingot::Context context(ingot::default_device(classifier_module()));

  // Three points in the plane. The first class scores x, and the second y + 1.
  const std::vector<float> points{3, 0, 1, 0, 0, 2};
  const ingot::Buffer<float> x(context, {3, 2}, points);
  const ingot::Buffer<float> weights(context, {2, 2}, std::vector<float>{1, 0, 0, 1});
  const ingot::Buffer<float> bias(context, {2}, std::vector<float>{0, 1});
  ingot::Buffer<float> probabilities(context, {3, 2});

  const double temperature = 2;
  context.call(classifier_predict, x, weights, bias, temperature, probabilities);

  const std::vector<float> found = probabilities.download();
  for (size_t i = 0; i < points.size(); i += 2) {
    const double expected = 1 / (1 + std::exp((points[i + 1] + 1 - points[i]) / temperature));
    std::cout << "(" << points[i] << ", " << points[i + 1] << "): " << found[i] << ", " << found[i + 1] << "\n";
    if (!(std::abs(found[i] - expected) < 1e-5 && std::abs(found[i + 1] - (1 - expected)) < 1e-5)) return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
} catch (const ingot::Error& error) {
  std::cerr << "error: " << error.what() << "\n";
  return EXIT_FAILURE;
}
