// Two versions of the service that shelf.cpp provides.
#pragma once

#include <bulkhead/cpp/signature.hpp>

struct Shelf1 {
  struct Book {
    std::string title;
    BH_FIELDS(title)
  };

  static constexpr bh::Service service{"shelf", 1};
  static constexpr bh::Signature<Book, std::size_t> add{service, "add", "Gives the count."};
  static constexpr bh::Signature<void, std::vector<std::string>> titles{service, "titles"};
  static constexpr bh::Signature<void, void> clear{service, "clear"};
};

struct Shelf2 {
  struct Book {
    std::string title;
    int year = 0;
    BH_FIELDS(title, year)
  };

  static constexpr bh::Service service{"shelf", 2};
  static constexpr bh::Signature<Book, Book> add{service, "add", "Gives the book back."};
  static constexpr bh::Signature<bh::LentFile, void> cover{service, "cover"};
};
