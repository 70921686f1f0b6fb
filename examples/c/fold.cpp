// Folds one module for several pipelines at once through the C API: `fold examples/fade.spv`.

#include <floatfold.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <stdexcept>
#include <vector>

using Words = std::vector<uint32_t>;

// Gives specialization constant 0 a value, freezes the others, and applies a driver workaround.
static Words specialize(const Words &module, float step) {
    uint32_t bits;
    std::memcpy(&bits, &step, sizeof bits);
    const FloatfoldSpec spec{0, bits};
    const FloatfoldOptions options{&spec, 1, 1, "scalarize-clamp"};
    FloatfoldModule folded{};
    if (floatfold_fold(module.data(), module.size(), &options, &folded) != FLOATFOLD_OK) {
        throw std::runtime_error(floatfold_last_error());
    }
    Words words(folded.words, folded.words + folded.count);
    floatfold_free_module(folded);
    return words;
}

int main(int count, char **arguments) try {
    if (count != 2) throw std::runtime_error("usage: fold MODULE.spv");
    Words module(std::filesystem::file_size(arguments[1]) / sizeof(uint32_t));
    std::ifstream(arguments[1], std::ios::binary)
        .read(reinterpret_cast<char *>(module.data()), module.size() * sizeof(uint32_t));

    std::vector<std::future<Words>> pipelines;
    for (float step : {0.1f, 0.25f, 0.5f}) {
        pipelines.push_back(std::async(std::launch::async, specialize, std::cref(module), step));
    }
    for (auto &pipeline : pipelines) {
        const size_t words = pipeline.get().size();
        std::cout << module.size() << " words became " << words << '\n';
        if (words >= module.size()) throw std::runtime_error("nothing was folded");
    }
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
