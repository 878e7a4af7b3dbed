// What the programs of C++ peers share.
#pragma once

#include <cstdint>
#include <cstdio>
#include <map>
#include <string>

using Params = std::map<std::string, int>;
using Workloads = std::map<std::string, void (*)(const Params&)>;

// Output k of SplitMix64.
inline uint64_t splitmix(uint64_t seed, uint64_t k) {
    uint64_t z = seed + (k + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

// Runs the workload that the command line names, and gives the exit status.
inline int run_named(const Workloads& workloads, int argc, char** argv) {
    if (argc < 2 || !workloads.count(argv[1])) {
        std::fputs("usage: peers NAME param=value...\n", stderr);
        return 2;
    }
    Params params;
    for (int i = 2; i < argc; i++) {
        const std::string arg = argv[i];
        const size_t equals = arg.find('=');
        params[arg.substr(0, equals)] = std::stoi(arg.substr(equals + 1));
    }
    workloads.at(argv[1])(params);
    return 0;
}
