// Makes a saved profile, which the `tfprof` command reads, from a graph, its
// op log and one RunMetadata for each step.
//
//   c++ -std=c++17 save_profile.cc $(pkg-config --cflags --libs tfprof)
//   ./a.out profile.pb graph.pb op_log.pb step_0.pb step_1.pb
#include <tfprof.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>

namespace {

// Calls a function of tfprof.h, and turns a failure into an exception.
template <typename Function, typename... Arguments>
void Call(Function function, Arguments... arguments) {
  tfprof_result *raw;
  tfprof_status status = function(arguments..., &raw);
  std::unique_ptr<tfprof_result, decltype(&tfprof_free)> result(raw, tfprof_free);
  std::cerr << result->warnings;
  if (status != TFPROF_OK) throw std::runtime_error(result->error);
}

tfprof_bytes Borrow(const std::string &bytes) { return {bytes.data(), bytes.size()}; }

class Profiler {
 public:
  Profiler(const std::string &graph, const std::string &op_log) {
    Call(tfprof_profiler_new, Borrow(graph), Borrow(op_log), &handle_);
  }
  Profiler(const Profiler &) = delete;
  Profiler &operator=(const Profiler &) = delete;
  ~Profiler() { tfprof_close(handle_, nullptr); }

  double AddStep(int64_t step, const std::string &run_meta) {
    double coverage;
    Call(tfprof_profiler_add_step, handle_, step, tfprof_bytes{}, Borrow(run_meta),
         tfprof_bytes{}, &coverage);
    return coverage;
  }

  void Save(const char *path) const { Call(tfprof_profiler_write_file, handle_, path); }

 private:
  tfprof_handle handle_;
};

std::string ReadFile(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

int main(int argc, char *argv[]) try {
  if (argc < 4) {
    std::cerr << "usage: " << argv[0] << " OUTPUT GRAPH OP_LOG [RUN_META...]\n";
    return 2;
  }
  Profiler profiler(ReadFile(argv[2]), ReadFile(argv[3]));
  for (int step = 0; step + 4 < argc; step++) {
    double coverage = profiler.AddStep(step, ReadFile(argv[step + 4]));
    std::cout << "step " << step << ": " << 100 * coverage << "% of the nodes have run\n";
  }
  profiler.Save(argv[1]);
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
