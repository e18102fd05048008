// Notes in SQLite: a library that opens its own descriptors, and blocks. So the plugin leases slots
// for them, and uses it in jobs.
//
//   bulkhead call bulkhead.yaml notes add '{"text": "buy milk"}' --home /tmp/home
//   bulkhead call bulkhead.yaml notes list --home /tmp/home
#include <bulkhead/bulkhead.hpp>
#include <sqlite3.h>

namespace {

// The database, its log, its shared memory, and for a moment the directory or a temporary file.
constexpr uint32_t sqlite_descriptors = 4;

struct Note {
  std::string text;
  BH_FIELDS(text)
};

class Notes {
public:
  Notes(bh::Context context, bh::View) : context_(context) {}
  ~Notes() { sqlite3_close(database_); } // no job runs any more

  bh::Task<> start() {
    lease_ = *co_await bh::Quota(context_).lease(sqlite_descriptors, 1000);
    const std::string directory = *co_await bh::Data(context_).directory();
    const auto open = [&](bh::Job) {
      check(sqlite3_open((directory + "/notes.db").c_str(), &database_));
      sqlite3_busy_timeout(database_, 2000);
      query("PRAGMA journal_mode = WAL");
      query("CREATE TABLE IF NOT EXISTS notes (text TEXT NOT NULL)");
    };
    *co_await bh::Jobs(context_).run(open);
  }

  static bh::Methods<Notes> methods() { return {{"add", &Notes::add}, {"list", &Notes::list}}; }

private:
  using Texts = std::vector<std::string>;
  bh::Task<Texts> add(const Note& note) {
    return query_in_job("INSERT INTO notes VALUES (?) RETURNING text", note.text);
  }

  bh::Task<Texts> list() { return query_in_job("SELECT text FROM notes ORDER BY rowid", {}); }

  bh::Task<Texts> query_in_job(const char* sql, std::optional<std::string> parameter) {
    const bh::Turns::Turn turn = *co_await one_job_at_a_time_.take();
    const auto work = [&](bh::Job) { return query(sql, parameter); };
    co_return co_await bh::Jobs(context_).run(work);
  }

  void check(int code) const {
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE) {
      throw bh::Exception(BH_ERROR_IO, std::string("notes.db: ") + sqlite3_errmsg(database_));
    }
  }

  // The first column of each row.
  Texts query(const char* sql, const std::optional<std::string>& parameter = {}) const {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_, sql, -1, &statement, nullptr));
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owned(statement,
                                                                           sqlite3_finalize);
    if (parameter) {
      check(sqlite3_bind_text(statement, 1, parameter->c_str(), -1, SQLITE_STATIC));
    }
    Texts rows;
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
      rows.emplace_back(reinterpret_cast<const char*>(sqlite3_column_text(statement, 0)));
    }
    check(code);
    return rows;
  }

  bh::Context context_;
  bh::Resource lease_;
  bh::Turns one_job_at_a_time_;
  sqlite3* database_ = nullptr;
};

} // namespace

BH_PLUGIN_ENTRY(notes) {
  static const bh::Manifest<Notes> manifest({.id = "notes",
                                             .version = "1.0.0",
                                             .provides = {{"notes"}},
                                             .descriptor_reserve = sqlite_descriptors});
  return manifest.raw();
}
