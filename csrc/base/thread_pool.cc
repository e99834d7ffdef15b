// OpenMP is no option here: its idle threads spin against ONNX Runtime's, and GNU's runtime hangs
// in a forked child, which is where a PyTorch DataLoader calls us from.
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
  std::atomic<int> helpers{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  void Work() {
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
  void Run(Job& job, int helpers) {
    {
      const std::lock_guard lock(mutex_);
      for (; workers_ < helpers; ++workers_) std::thread(&Pool::Serve, this).detach();
      invitations_.insert(invitations_.end(), helpers, &job);
    }
    for (int i = 0; i < helpers; ++i) invited_.notify_one();
    job.Work();
    {
      const std::lock_guard lock(mutex_);
      invitations_.erase(std::remove(invitations_.begin(), invitations_.end(), &job),
                         invitations_.end());
    }
    // Helpers are on their last task, which is shorter than falling asleep and waking.
    while (job.helpers > 0) std::this_thread::yield();
  }

 private:
  void Serve() {
    for (;;) {
      std::unique_lock lock(mutex_);
      invited_.wait(lock, [this] { return !invitations_.empty(); });
      Job& job = *invitations_.front();
      invitations_.pop_front();
      ++job.helpers;
      lock.unlock();
      job.Work();
      --job.helpers;
    }
  }

  std::mutex mutex_;
  std::condition_variable invited_;
  std::deque<Job*> invitations_;
  int workers_ = 0;
};

// Never destroyed: its workers outlive main(). A forked child has none of them, and starts afresh.
Pool* pool = new Pool;
#ifndef _WIN32
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif

}  // namespace

void ParallelFor(int count, int threads, const std::function<void(int)>& task) {
  Job job{task, count};
  if (const int helpers = std::min(threads, count) - 1; helpers > 0) {
    pool->Run(job, helpers);
  } else {
    job.Work();
  }
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace fagans
