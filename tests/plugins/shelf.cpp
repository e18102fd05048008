// A typed plugin with two versions of one service. It asks for grants that it never uses.
#include "shelf.hpp"

#include <bulkhead/cpp/plugin.hpp>

namespace {

class Shelf {
public:
  struct Config {
    std::size_t capacity = 10;
    void fields(bh::Fields& field) { field.optional("capacity", capacity, {.least = 1}); }
  };

  Shelf(bh::Context context, Config config) : context_(context), config_(config) {}

  static bh::Methods<Shelf> methods() {
    return {bh::implement(Shelf1::add, &Shelf::add),
            bh::implement(Shelf1::titles, [](const Shelf& self) { return self.titles_; }),
            bh::implement(Shelf1::clear, [](Shelf& self) { self.titles_.clear(); }),
            bh::implement(Shelf2::add, &Shelf::add_later),
            bh::implement(Shelf2::cover, [](Shelf&, const bh::LentFile&) {}),
            {"version", [](Shelf&, const bh::Call& call) { return call.version; }}};
  }

private:
  bh::Result<std::size_t> add(Shelf1::Book book) {
    if (titles_.size() == config_.capacity) {
      return bh::Error{BH_ERROR_OVERFLOW, "the shelf is full"};
    }
    titles_.push_back(std::move(book.title));
    return titles_.size();
  }

  // Its arguments must outlast the wait.
  bh::Task<Shelf2::Book> add_later(const Shelf2::Book& book) {
    *co_await context_.sleep(1);
    titles_.push_back(book.title);
    co_return book;
  }

  bh::Context context_;
  Config config_;
  std::vector<std::string> titles_;
};

} // namespace

BH_PLUGIN_ENTRY(shelf) {
  static const bh::Manifest<Shelf> manifest(
      {.id = "shelf",
       .version = "2.0",
       .provides = {Shelf2::service, Shelf1::service},
       .grants = R"({"read": ["covers", "$BULKHEAD_HOME/books"], "connect": "books.example:443",
                     "env": ["SHELF_KEY"], "spawn": true})"});
  return manifest.raw();
}
