/* Files from inside a job: the blocking forms of fs.h, for work on many files at a time.
 *
 * An open file takes one of the slots that the job was given (`descriptors` in work.h). With none
 * left a function fails at once, with BH_ERROR_QUOTA. A handle is good only in the job that opened
 * it, and what is still open when the job returns is closed.
 *
 * A relative path starts at `directory`: one that the job has opened, or BH_NO_HANDLE for the
 * working directory. Otherwise each function does what its namesake in fs.h does, retries
 * included. */
#ifndef BULKHEAD_EXT_FS_JOB_H
#define BULKHEAD_EXT_FS_JOB_H

#include "fs.h"
#include "work.h"

#define BH_EXT_FS_JOB "fs-job/1"

/* Receives the next entries of a directory. Return 1 for more, or 0 to stop. [job] */
typedef uint32_t(BH_CALL* bh_visit_fn)(void* user, const bh_directory_entry* entries,
                                       uint32_t count);

typedef struct bh_fs_job_ext {
  uint32_t size;

  /* Takes a slot until `close`. [job] */
  bh_status(BH_CALL* open)(bh_job* job, bh_handle directory, const char* path, uint32_t flags,
                           uint32_t mode, bh_handle* file, bh_error* error);
  bh_status(BH_CALL* close)(bh_job* job, bh_handle file);

  /* `count` receives the number of bytes read: less than `size` only at the end. [job] */
  bh_status(BH_CALL* read)(bh_job* job, bh_handle file, uint64_t offset, void* buffer,
                           uint32_t size, uint32_t* count, bh_error* error);

  /* [job] */
  bh_status(BH_CALL* write)(bh_job* job, bh_handle file, uint64_t offset, const void* bytes,
                            uint32_t size, bh_error* error);

  /* For a directory, this makes the renames and removals in it last. [job] */
  bh_status(BH_CALL* flush)(bh_job* job, bh_handle file, bh_error* error);

  /* Reads a whole regular file into `buffer`, and takes a slot meanwhile. `info`, whose `size` you
   * set, describes the file as it was just before, and its `bytes` is the number read. After
   * BH_ERROR_TOO_LARGE it is the capacity to try next. [job] */
  bh_status(BH_CALL* read_file)(bh_job* job, bh_handle directory, const char* path, void* buffer,
                                uint32_t capacity, bh_file_info* info, bh_error* error);

  /* Takes a slot meanwhile. [job] */
  bh_status(BH_CALL* replace_file)(bh_job* job, bh_handle directory, const char* path,
                                   const void* bytes, uint32_t size, uint32_t mode,
                                   bh_error* error);

  /* Fills `info`, whose `size` you set. With a null `path` it describes `directory` itself, which
   * may then be any open file. [job] */
  bh_status(BH_CALL* stat)(bh_job* job, bh_handle directory, const char* path, uint32_t flags,
                           bh_file_info* info, bh_error* error);

  /* Passes the entries to `visit`, some at a time, and takes a slot meanwhile. [job] */
  bh_status(BH_CALL* list)(bh_job* job, bh_handle directory, const char* path, bh_visit_fn visit,
                           void* user, bh_error* error);

  /* `directory` serves both paths. [job] */
  bh_status(BH_CALL* rename)(bh_job* job, bh_handle directory, const char* from, const char* to,
                             uint32_t flags, bh_error* error);

  /* [job] */
  bh_status(BH_CALL* remove)(bh_job* job, bh_handle directory, const char* path, bh_error* error);
  bh_status(BH_CALL* make_directory)(bh_job* job, bh_handle directory, const char* path,
                                     uint32_t mode, bh_error* error);
} bh_fs_job_ext;

#endif
