// Builds the twin's cubin, and points it at the original's variables.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sass/elf/cubin.h"
#include "sass/rewrite/eligibility.h"
#include "sass/rewrite/target.h"
#include "sass/rewrite/twin_code.h"
#include "sass/rewrite/twin_request.h"

namespace fpprobe::sass {

struct BankUses {
  BankUse parameters;
  BankUse constants;
  BankUse addresses;
};

struct LinkedTwin {
  std::string cubin;
  std::vector<ConstantCopy> constant_copies;
};

// Throws Refusal.
LinkedTwin LinkTwin(const Target& target, const Cubin& cubin, uint32_t kernel, const TwinCode& code,
                    const BankUses& banks, const TwinRequest& request);

}  // namespace fpprobe::sass
