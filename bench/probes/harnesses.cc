// The same functions under libdwell's harness and under Google Benchmark, each with its defaults.
//
//     harnesses dwell|google chains|mixture
#include <algorithm>
#include <benchmark/benchmark.h>
#include <dwell.h>
#include <string>
#include <vector>

#define OUT_OF_LINE __attribute__((noinline))

static OUT_OF_LINE void chain(int links)
{
    static uint64_t state = 3;
    uint64_t value = state;
    for (int link = 0; link < links; link++)
        value = DWELL_OPAQUE(value * value * value * value);
    state = value;
}

// So long that the call, and the trip of `state` through memory, are a small part of it.
static void short_chain()
{
    chain(1000);
}

static void long_chain()
{
    chain(2000);
}

static OUT_OF_LINE void format()
{
    char text[32];
    DWELL_KEEP(snprintf(text, sizeof text, "%d", DWELL_OPAQUE(1234567)));
}

static OUT_OF_LINE void sort()
{
    std::vector<uint32_t> keys(4096);
    // New keys each time, since a branch predictor would learn the same ones, more or less.
    static uint32_t state = 1;
    for (uint32_t &key : keys)
        key = state = state * 1664525 + 1013904223;
    std::sort(keys.begin(), keys.end());
    DWELL_KEEP(keys.data());
}

template <void (*function)()> static void under_google(benchmark::State &state)
{
    for (auto _ : state)
        function();
}

BENCHMARK(under_google<short_chain>)->Name("chains/short");
BENCHMARK(under_google<long_chain>)->Name("chains/long");
BENCHMARK(under_google<short_chain>)->Name("mixture/chain");
BENCHMARK(under_google<format>)->Name("mixture/format");
BENCHMARK(under_google<sort>)->Name("mixture/sort");

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const std::string harness = argv[1], group = argv[2];
    dwell_bench_options json{};
    json.format = DWELL_BENCH_JSON;
    if (harness == "google") {
        benchmark::JSONReporter reporter;
        benchmark::RunSpecifiedBenchmarks(&reporter, group);
    } else if (group == "chains") {
        dwell::compare("short", short_chain, "long", long_chain, json);
    } else {
        dwell::bench("chain", short_chain, json);
        dwell::bench("format", format, json);
        dwell::bench("sort", sort, json);
    }
}
