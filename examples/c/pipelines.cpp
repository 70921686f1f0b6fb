// Specializes one shader for several Vulkan pipelines, runs each on the first device, and compares its results
// with floatfold's own for the shader as it was: `pipelines blur.spv`.

#include <floatfold.h>
#include <vulkan/vulkan.h>

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

// The constants and the buffer of blur.comp.
struct Constants {
    int32_t radius;
    VkBool32 wrap;
};
struct Row {
    float sharp[256], blurred[256];
};
constexpr uint32_t GROUPS = 256 / 64;

static void check(int32_t status) {
    if (status == FLOATFOLD_ERROR) throw std::runtime_error(floatfold_last_error());
}

static void check(VkResult result) {
    if (result < 0) throw std::runtime_error("Vulkan failed with " + std::to_string(result));
}

// A device with one mapped storage buffer, and all that it takes to run a compute pipeline on that.
struct Device {
    VkInstance instance;
    VkDevice device;
    VkQueue queue;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkDescriptorPool descriptors;
    VkDescriptorSet set;
    VkCommandPool commands;
    Row *row;

    Device();
    ~Device();
    void run(VkPipeline pipeline) const;
};

// The driver gets the folded module, in which nothing is left to specialize.
static VkPipeline create_pipeline(const Device &gpu, const FloatfoldShader *shader, const VkSpecializationInfo &info) {
    FloatfoldModule folded;
    check(floatfold_specialize_vulkan(shader, reinterpret_cast<const FloatfoldSpecializationInfo *>(&info), &folded,
                                      nullptr));
    std::cout << "folded to " << folded.count << " words, ";
    const VkShaderModuleCreateInfo code{
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = 4 * folded.count, .pCode = folded.words};
    VkShaderModule module;
    check(vkCreateShaderModule(gpu.device, &code, nullptr, &module));
    floatfold_free_module(folded);

    const VkComputePipelineCreateInfo create{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                             .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                       .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                       .module = module,
                                                       .pName = "main"},
                                             .layout = gpu.layout};
    VkPipeline pipeline;
    check(vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &create, nullptr, &pipeline));
    vkDestroyShaderModule(gpu.device, module, nullptr);
    return pipeline;
}

// What the shader computes, without a GPU.
static Row reference(const std::vector<uint32_t> &words, const VkSpecializationInfo &info, Row row) {
    FloatfoldKernel *kernel;
    check(floatfold_new_kernel(words.data(), words.size(), "main",
                               reinterpret_cast<const FloatfoldSpecializationInfo *>(&info), 0, &kernel));
    const FloatfoldBuffer buffer{.set = 0, .binding = 0, .data = &row, .size = sizeof row};
    const int32_t status = floatfold_dispatch(kernel, GROUPS, 1, 1, nullptr, 0, &buffer, 1);
    floatfold_free_kernel(kernel);
    check(status);
    return row;
}

int main(int count, char **arguments) try {
    if (count != 2) throw std::runtime_error("usage: pipelines blur.spv");
    std::vector<uint32_t> words(std::filesystem::file_size(arguments[1]) / 4);
    std::ifstream(arguments[1], std::ios::binary).read(reinterpret_cast<char *>(words.data()), 4 * words.size());
    std::cout << "the shader has " << words.size() << " words\n";
    FloatfoldShader *shader;
    check(floatfold_prepare(words.data(), words.size(), nullptr, &shader));

    // With small whole numbers every step is exact, so each device has to give the same bits.
    Row input{};
    for (int at = 0; at < 256; at++) input.sharp[at] = float(1 + at * at % 251);

    const Device gpu;
    const VkSpecializationMapEntry entries[] = {{0, offsetof(Constants, radius), 4}, {1, offsetof(Constants, wrap), 4}};
    for (const Constants constants : {Constants{0, VK_FALSE}, {1, VK_FALSE}, {1, VK_TRUE}, {4, VK_TRUE}}) {
        std::cout << "radius " << constants.radius << ", wrap " << constants.wrap << ": ";
        const VkSpecializationInfo info{2, entries, sizeof constants, &constants};
        const VkPipeline pipeline = create_pipeline(gpu, shader, info);
        *gpu.row = input;
        gpu.run(pipeline);
        vkDestroyPipeline(gpu.device, pipeline, nullptr);
        const Row expected = reference(words, info, input);
        if (std::memcmp(gpu.row, &expected, sizeof expected) != 0) throw std::runtime_error("the results differ");
        std::cout << "and the device agrees: the first pixel is " << expected.blurred[0] << '\n';
    }
    floatfold_free_shader(shader);
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}

// The rest is plain Vulkan.

Device::Device() {
    const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    check(vkCreateInstance(&instance_info, nullptr, &instance));
    VkPhysicalDevice physical;
    uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(instance, &count, &physical));
    if (count == 0) throw std::runtime_error("there is no Vulkan device");

    VkQueueFamilyProperties families[16];
    count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    uint32_t family = 0;
    while (family + 1 < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) family++;
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue_info{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                             .queueFamilyIndex = family,
                                             .queueCount = 1,
                                             .pQueuePriorities = &priority};
    const VkDeviceCreateInfo device_info{
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue_info};
    check(vkCreateDevice(physical, &device_info, nullptr, &device));
    vkGetDeviceQueue(device, family, 0, &queue);

    const VkBufferCreateInfo buffer_info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = sizeof(Row), .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    check(vkCreateBuffer(device, &buffer_info, nullptr, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkPhysicalDeviceMemoryProperties heaps;
    vkGetPhysicalDeviceMemoryProperties(physical, &heaps);
    // Vulkan promises that such a type exists.
    const VkMemoryPropertyFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (~heaps.memoryTypes[type].propertyFlags & mappable)) type++;
    const VkMemoryAllocateInfo memory_info{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type};
    check(vkAllocateMemory(device, &memory_info, nullptr, &memory));
    check(vkBindBufferMemory(device, buffer, memory, 0));
    void *mapped;
    check(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    row = static_cast<Row *>(mapped);

    const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    const VkDescriptorSetLayoutCreateInfo set_layout_info{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &binding};
    check(vkCreateDescriptorSetLayout(device, &set_layout_info, nullptr, &set_layout));
    const VkPipelineLayoutCreateInfo layout_info{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout};
    check(vkCreatePipelineLayout(device, &layout_info, nullptr, &layout));
    const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
    const VkDescriptorPoolCreateInfo pool_info{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size};
    check(vkCreateDescriptorPool(device, &pool_info, nullptr, &descriptors));
    const VkDescriptorSetAllocateInfo set_info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               .descriptorPool = descriptors,
                                               .descriptorSetCount = 1,
                                               .pSetLayouts = &set_layout};
    check(vkAllocateDescriptorSets(device, &set_info, &set));
    const VkDescriptorBufferInfo whole{buffer, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = &whole};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);

    const VkCommandPoolCreateInfo commands_info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                                .queueFamilyIndex = family};
    check(vkCreateCommandPool(device, &commands_info, nullptr, &commands));
}

void Device::run(VkPipeline pipeline) const {
    const VkCommandBufferAllocateInfo allocate{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = commands, .commandBufferCount = 1};
    VkCommandBuffer list;
    check(vkAllocateCommandBuffers(device, &allocate, &list));
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(list, &begin));
    vkCmdBindPipeline(list, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(list, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, nullptr);
    vkCmdDispatch(list, GROUPS, 1, 1);
    const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                  VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(list, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                         nullptr, 0, nullptr);
    check(vkEndCommandBuffer(list));
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &list};
    check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(queue));
    vkFreeCommandBuffers(device, commands, 1, &list);
}

Device::~Device() {
    vkDestroyCommandPool(device, commands, nullptr);
    vkDestroyDescriptorPool(device, descriptors, nullptr);
    vkDestroyPipelineLayout(device, layout, nullptr);
    vkDestroyDescriptorSetLayout(device, set_layout, nullptr);
    vkDestroyBuffer(device, buffer, nullptr);
    vkFreeMemory(device, memory, nullptr);
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance, nullptr);
}
