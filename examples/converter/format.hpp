// The service that each parser provides. Those in C spell it out in parser.h.
#pragma once

#include <bulkhead/cpp/signature.hpp>

struct Conversion {
  bh::LentFile input;
  bh::LentFile output;
  BH_FIELDS(input, output)
};

struct Format {
  static constexpr bh::Service service{"format"};
  static constexpr bh::Signature<Conversion, std::string> convert{
      service, "convert", "Converts a file, and gives the extension of the result."};
};
