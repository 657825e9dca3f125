// Trains a small network from C++17, on the CPU or the GPU, whichever it was compiled for.
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <ingot/ingot.hpp>
#include <iostream>
#include <random>
#include <vector>

#include "classifier.h"

namespace {

constexpr int64_t points = 256, features = 2, hidden_units = 16, classes = 2;
constexpr int steps = 300;
constexpr double rate = 0.5;

std::vector<float> normal(std::mt19937& random, int64_t count, float deviation) {
  std::normal_distribution<float> distribution(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = distribution(random);
  return values;
}

struct Layer {
  Layer(ingot::Context& context, std::mt19937& random, int64_t inputs, int64_t outputs)
      : weights(context, {inputs, outputs}, normal(random, inputs * outputs, 1 / std::sqrt(float(inputs)))),
        bias(context, {outputs}, std::vector<float>(outputs)) {}

  ingot::Buffer<float> weights, bias;
};

}  // namespace

int main() try {
  ingot::Context context(ingot::default_device(classifier_module()));
  std::mt19937 random;

  // A point's class is whether it lies outside the unit circle, which no linear model can learn.
  const std::vector<float> coordinates = normal(random, points * features, 1);
  std::vector<int32_t> truth(points);
  for (int64_t i = 0; i < points; ++i) truth[i] = std::hypot(coordinates[2 * i], coordinates[2 * i + 1]) > 1 ? 1 : 0;
  const ingot::Buffer<float> x(context, {points, features}, coordinates);
  const ingot::Buffer<int32_t> labels(context, {points}, truth);

  // Each call updates the layers where they are. Only a download waits for the device.
  Layer hidden(context, random, features, hidden_units), output(context, random, hidden_units, classes);
  ingot::Buffer<float> loss(context, {});
  for (int step = 0; step <= steps; ++step) {
    context.call(classifier_train, hidden.weights, hidden.bias, output.weights, output.bias, x, labels, rate, loss);
    if (step % 100 == 0) std::cout << "step " << step << ": loss " << loss.download()[0] << "\n";
  }

  ingot::Buffer<int32_t> predictions(context, {points});
  context.call(classifier_predict, hidden.weights, hidden.bias, output.weights, output.bias, x, predictions);
  const std::vector<int32_t> found = predictions.download();
  int64_t right = 0;
  for (int64_t i = 0; i < points; ++i) right += found[i] == truth[i] ? 1 : 0;
  std::cout << right << " of " << points << " points are classified correctly\n";
  return right >= points * 95 / 100 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const ingot::Error& error) {
  std::cerr << "error: " << error.what() << "\n";
  return EXIT_FAILURE;
}
