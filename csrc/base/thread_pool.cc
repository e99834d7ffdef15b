// Not OpenMP: its idle threads spin and compete with ONNX Runtime's, and GNU's runtime hangs in a
// forked child, such as a PyTorch DataLoader's worker.
#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace fagans {
namespace {

struct Job {
  const std::function<void(int)>& task;
  const int count;
  std::atomic<int> next{0};
  std::atomic<int> active_workers{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  void RunTasks() {
    try {
      for (int i = next++; i < count; i = next++) task(i);
    } catch (...) {
      next = count;
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

class Pool {
 public:
  void Run(Job& job, int extra_threads) {
    {
      const std::lock_guard lock(mutex_);
      for (; workers_ < extra_threads; ++workers_) std::thread(&Pool::WorkerLoop, this).detach();
      queue_.insert(queue_.end(), extra_threads, &job);
    }
    for (int i = 0; i < extra_threads; ++i) wake_.notify_one();
    job.RunTasks();
    {
      const std::lock_guard lock(mutex_);
      queue_.erase(std::remove(queue_.begin(), queue_.end(), &job), queue_.end());
    }
    // Spin: the workers are on their last task, which takes less time than a sleep and a wake-up.
    while (job.active_workers > 0) std::this_thread::yield();
  }

 private:
  void WorkerLoop() {
    for (;;) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return !queue_.empty(); });
      Job& job = *queue_.front();
      queue_.pop_front();
      ++job.active_workers;
      lock.unlock();
      job.RunTasks();
      --job.active_workers;
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Job*> queue_;
  int workers_ = 0;
};

// Never destroyed: its workers outlive main(). A forked child has no workers, so gets a new pool.
Pool* pool = new Pool;
#ifndef _WIN32
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif

}  // namespace

void ParallelFor(int count, int threads, const std::function<void(int)>& task) {
  Job job{task, count};
  if (const int extra_threads = std::min(threads, count) - 1; extra_threads > 0) {
    pool->Run(job, extra_threads);
  } else {
    job.RunTasks();
  }
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace fagans
