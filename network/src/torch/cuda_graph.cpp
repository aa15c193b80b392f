// The CUDA calls that tch lacks. Each returns null, or the message of what libtorch threw.
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAStream.h>

#include <string>

// Its own header pulls in cuBLAS, cuSPARSE and the whole CUDA toolkit.
namespace at::cuda {
cudaDeviceProp* getDeviceProperties(c10::DeviceIndex device);
}

using at::cuda::CUDAGraph;

template <typename Call>
static const char* guarded(Call call) {
  thread_local std::string message;
  try {
    call();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

extern "C" {

const char* snakepit_cuda_major(int device, int* major) {
  return guarded([&] { *major = at::cuda::getDeviceProperties(device)->major; });
}

const char* snakepit_use_side_stream(int device) {
  return guarded([&] {
    c10::cuda::set_device(device);
    c10::cuda::device_synchronize();
    c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromPool(false, device));
  });
}

const char* snakepit_graph_begin(CUDAGraph** graph) {
  return guarded([&] {
    c10::cuda::device_synchronize();
    *graph = new CUDAGraph();
    (*graph)->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  });
}

const char* snakepit_graph_end(CUDAGraph* graph) {
  return guarded([&] { graph->capture_end(); });
}

const char* snakepit_graph_replay(CUDAGraph* graph) {
  return guarded([&] { graph->replay(); });
}

void snakepit_graph_free(CUDAGraph* graph) { delete graph; }
}
