// A job that `tfprof capture` and `tfprof monitor` can look into.
//
//   annotate PORT STEPS
#include <tfprof.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string_view>
#include <thread>

using namespace std::chrono_literals;

static void Load() {
  tfprof::Trace trace("load#rows=64#");
  std::this_thread::sleep_for(2ms);
}

static void Compute() {
  tfprof::Trace trace("compute");
  std::this_thread::sleep_for(5ms);
}

int main(int argc, char **argv) {
  if (argc != 3) {
    std::cerr << "usage: annotate PORT STEPS\n";
    return 2;
  }
  tfprof_handle server;
  tfprof_result *result;
  if (tfprof_server_start(argv[1], 0, &server, &result) != TFPROF_OK) {
    std::cerr << result->error << '\n';
    tfprof_free(result);
    return 1;
  }
  std::string_view address(static_cast<const char *>(result->data.data), result->data.size);
  std::cout << "listening on " << address << std::endl;
  tfprof_free(result);

  for (int64_t step = 0, steps = std::atoll(argv[2]); step < steps; step++) {
    tfprof::Trace trace("train", step);
    Load();
    Compute();
  }
  tfprof_close(server, nullptr);
}
