/* Included in each C++ source of the packages for Linux. GCC 12 gave std::condition_variable::wait
 * a new version, which only differs in that a cancelled thread may unwind through it. Bulkhead
 * cancels no thread, and with the old version it loads with GCC 11's library. */
__asm__(".symver _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE,"
        "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE@GLIBCXX_3.4.11");
