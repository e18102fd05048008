// What benchmarks share. Each measures its subject and its peer or floor in the same run.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bulkhead::bench {

// How long one run of `body` takes.
double seconds(const std::function<void()>& body);

double median(std::vector<double> samples);

// Runs the contenders in turn, `rounds` times, so that a noisy moment hits them alike. Each returns
// a sample. Gives the median of each.
std::vector<double> take_turns(int rounds, const std::vector<std::function<double()>>& contenders);

// The number after a label, in a file of /proc.
long process_fact(const std::string& process, const char* file, std::string_view label);

// "150 ns", "41.2 µs", "780 ms" or "10.1 s".
std::string duration(double seconds);

void figure(const std::string& name, const std::string& value);

// Prints the figure with its target, and whether it is met. A miss is no error: it is a result.
void at_most(const std::string& name, double value, double target, const std::string& unit = "x");
void at_least(const std::string& name, double value, double target, const std::string& unit = "x");

void boot();
void call();
void files();
void growth();
void isolation();
void locks();
void neighbours();
void node();
void pools();
void programs();
void sandbox();
void services();
void sessions();
void sessions_million();
void spawn();
void spawn_leaks();

// One sample of `growth`, which prints its seconds.
void grow(std::string_view name, int size);

// One run of `neighbours`, which prints its figures as JSON.
void flood(const std::string& kind, const std::string& isolation, std::uint32_t milliseconds);

} // namespace bulkhead::bench
