cmake_minimum_required(VERSION 3.20)
project(floatfold-examples LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)

option(AS_SUBPROJECT "Build floatfold from this checkout, in place of finding an installed one")
if(AS_SUBPROJECT)
  add_subdirectory(../.. floatfold)
else()
  find_package(floatfold 0.2 REQUIRED)
endif()
find_package(Threads REQUIRED)
find_package(Vulkan REQUIRED)
find_program(GLSLANG NAMES glslang glslangValidator REQUIRED)

add_executable(evaluate evaluate.c)
target_link_libraries(evaluate PRIVATE floatfold::floatfold m)

add_executable(fold fold.cpp)
target_link_libraries(fold PRIVATE floatfold::floatfold Threads::Threads)

add_custom_command(OUTPUT blur.spv DEPENDS blur.comp
  COMMAND "${GLSLANG}" --quiet -V "${PROJECT_SOURCE_DIR}/blur.comp" -o blur.spv VERBATIM)
add_executable(pipelines pipelines.cpp blur.spv)
target_link_libraries(pipelines PRIVATE floatfold::floatfold Vulkan::Vulkan)

enable_testing()
add_test(NAME evaluate COMMAND evaluate)
add_test(NAME fold COMMAND fold "${PROJECT_SOURCE_DIR}/../fade.spv")
add_test(NAME pipelines COMMAND pipelines blur.spv)
