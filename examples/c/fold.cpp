// Prepares one module, and specializes it for several pipelines at once: `fold examples/fade.spv`.

#include <floatfold.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

using Words = std::vector<uint32_t>;
template <class T> using Owned = std::unique_ptr<T, void (*)(T *)>;

static void check(int32_t status) {
    if (status == FLOATFOLD_ERROR) throw std::runtime_error(floatfold_last_error());
}

static Words take(FloatfoldModule folded) {
    Words words(folded.words, folded.words + folded.count);
    floatfold_free_module(folded);
    return words;
}

static void list_constants(const Words &module) {
    FloatfoldReflection *reflection;
    check(floatfold_reflect(module.data(), module.size(), &reflection));
    for (size_t index = 0; index < reflection->constant_count; index++) {
        const FloatfoldConstant &constant = reflection->constants[index];
        std::cout << "SpecId " << constant.spec_id << ": " << (constant.name ? constant.name : "no name") << '\n';
    }
    floatfold_free_reflection(reflection);
}

// Once, when the shader is loaded. Null settings would do, but for the driver workaround and the notes.
static Owned<FloatfoldShader> prepare(const Words &module) {
    const Owned<FloatfoldSettings> settings(floatfold_new_settings(), floatfold_free_settings);
    check(floatfold_add_lowerings(settings.get(), "scalarize-clamp"));
    check(floatfold_set_flags(settings.get(), FLOATFOLD_EXPLAIN, 1));
    FloatfoldShader *shader;
    check(floatfold_prepare(module.data(), module.size(), settings.get(), &shader));
    return {shader, floatfold_free_shader};
}

// For each pipeline, on any thread. A `const VkSpecializationInfo *` can be cast and passed as it is.
static Words specialize(const FloatfoldShader *shader, float step) {
    const FloatfoldMapEntry entry{0, 0, sizeof step};
    const FloatfoldSpecializationInfo info{1, &entry, sizeof step, &step};
    FloatfoldModule folded;
    check(floatfold_specialize_vulkan(shader, &info, &folded, nullptr));
    return take(folded);
}

// A value may also go by its name and type. The report says what was folded.
static Words explain(const FloatfoldShader *shader, float step) {
    const FloatfoldTypedSpec spec{"STEP", 0, FLOATFOLD_F32, &step};
    FloatfoldModule folded;
    FloatfoldReport *report;
    check(floatfold_specialize_typed(shader, &spec, 1, &folded, &report));
    for (size_t index = 0; index < report->note_count; index++) {
        const FloatfoldNote &note = report->notes[index];
        std::cout << (note.is_warning ? "warning: " : "") << note.text << '\n';
    }
    floatfold_free_report(report);
    return take(folded);
}

// A module that is specialized only once needs one call.
static Words fold_once(const Words &module, float step) {
    uint32_t bits;
    std::memcpy(&bits, &step, sizeof bits);
    const FloatfoldSpec spec{0, bits};
    const FloatfoldOptions options{&spec, 1, 1, "scalarize-clamp"};
    FloatfoldModule folded;
    check(floatfold_fold(module.data(), module.size(), &options, &folded));
    return take(folded);
}

int main(int count, char **arguments) try {
    if (count != 2) throw std::runtime_error("usage: fold MODULE.spv");
    Words module(std::filesystem::file_size(arguments[1]) / sizeof(uint32_t));
    std::ifstream(arguments[1], std::ios::binary)
        .read(reinterpret_cast<char *>(module.data()), module.size() * sizeof(uint32_t));
    std::cout << "floatfold " << floatfold_version() << '\n';
    list_constants(module);

    const auto shader = prepare(module);
    const float steps[] = {0.1f, 0.25f, 0.5f};
    std::vector<std::future<Words>> pipelines;
    for (float step : steps) pipelines.push_back(std::async(std::launch::async, specialize, shader.get(), step));
    for (size_t index = 0; index < pipelines.size(); index++) {
        const Words words = pipelines[index].get();
        if (words.size() >= module.size()) throw std::runtime_error("nothing was folded");
        if (words != explain(shader.get(), steps[index]) || words != fold_once(module, steps[index])) {
            throw std::runtime_error("the three ways to fold disagree");
        }
        std::cout << module.size() << " words became " << words.size() << '\n';
    }
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
