// Collects a stream from the library straight into a Python bytes object.
#ifndef TFPROF_PYTHON_BYTES_SINK_H
#define TFPROF_PYTHON_BYTES_SINK_H

#include <pybind11/pybind11.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

class BytesSink {
 public:
  // A tfprof_write_fn. It is called without the GIL, and takes it only to grow.
  static int Write(void *context, const void *data, size_t size) {
    auto &sink = *static_cast<BytesSink *>(context);
    if (size > sink.capacity_ - sink.size_ && !sink.Grow(sink.size_ + size)) return ENOMEM;
    char *end = PyBytes_AS_STRING(sink.bytes_.ptr()) + sink.size_;
    if (size >= kSmallSize) Prefault(end, size);
    std::memcpy(end, data, size);
    sink.size_ += size;
    return 0;
  }

  bool empty() const { return size_ == 0; }

  pybind11::object Take() {
    if (!Resize(size_)) throw pybind11::error_already_set();
    return std::move(bytes_);
  }

 private:
  // malloc gives a block of this size a mapping of its own, which grows and
  // shrinks without a copy. Pages that are never written cost nothing.
  static constexpr size_t kMappedSize = 32 << 20;
  static constexpr size_t kSmallSize = 64 << 10;

  bool Grow(size_t needed) {
    size_t capacity = needed <= kSmallSize ? kSmallSize : kMappedSize;
    while (capacity < needed) capacity *= 2;
    PyGILState_STATE gil = PyGILState_Ensure();
    bool grown = Resize(capacity);
    if (!grown) PyErr_Clear();
    PyGILState_Release(gil);
    return grown;
  }

  bool Resize(size_t capacity) {
    PyObject *bytes = bytes_.release().ptr();
    if (bytes) {
      _PyBytes_Resize(&bytes, static_cast<Py_ssize_t>(capacity));
    } else {
      bytes = PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(capacity));
    }
    bytes_ = pybind11::reinterpret_steal<pybind11::object>(bytes);
    capacity_ = bytes ? capacity : 0;
    if (!bytes) size_ = 0;
    return bytes != nullptr;
  }

  // Page faults are most of the cost of a large copy, and one call for all of
  // them is cheaper. Kernels before 5.14 refuse, which does no harm.
  static void Prefault(char *start, size_t size) {
    constexpr int kPopulateWrite = 23;  // Older headers lack MADV_POPULATE_WRITE.
    size_t offset = reinterpret_cast<uintptr_t>(start) % static_cast<size_t>(sysconf(_SC_PAGESIZE));
    madvise(start - offset, size + offset, kPopulateWrite);
  }

  pybind11::object bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

#endif  // TFPROF_PYTHON_BYTES_SINK_H
