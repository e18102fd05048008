/* Converts a PNG image to PPM, with libpng. */
#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <png.h>
#include <stdio.h>

#include "parser.h"

static void on_error(png_structp png, const char* message) {
  bh_error* const error = png_get_error_ptr(png);
  error->status = BH_ERROR_CORRUPT;
  snprintf(error->reason, sizeof error->reason, "libpng: %s", message);
  png_longjmp(png, 1);
}

static void copy_image(png_structp png, png_infop info, FILE* input, FILE* output) {
  png_init_io(png, input);
  png_read_png(png, info,
               PNG_TRANSFORM_EXPAND | PNG_TRANSFORM_SCALE_16 | PNG_TRANSFORM_GRAY_TO_RGB |
                   PNG_TRANSFORM_STRIP_ALPHA,
               NULL);
  png_textp texts = NULL;
  if (png_get_text(png, info, &texts, NULL) > 0) {
    planted_bug(texts[0].text);
  }
  const png_uint_32 width = png_get_image_width(png, info);
  const png_uint_32 height = png_get_image_height(png, info);
  fprintf(output, "P6 %u %u 255\n", (unsigned)width, (unsigned)height);
  for (png_uint_32 row = 0; row < height; ++row) {
    fwrite(png_get_rows(png, info)[row], 3, width, output);
  }
  if (fflush(output) != 0 || ferror(output)) {
    png_error(png, "cannot write the result");
  }
}

static int try_to_copy_image(FILE* input, FILE* output, bh_error* error) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_error, NULL);
  png_infop info = png_create_info_struct(png);
  if (info && setjmp(png_jmpbuf(png)) == 0) {
    copy_image(png, info, input, output);
    png_destroy_read_struct(&png, &info, NULL);
    return 1;
  }
  png_destroy_read_struct(&png, &info, NULL);
  return 0;
}

/* The runtime closes a lent descriptor, so stdio gets copies. */
static const char* convert(int input, int output, bh_error* error) {
  FILE* const from = fdopen(fcntl(input, F_DUPFD_CLOEXEC, 0), "rb");
  FILE* const to = fdopen(fcntl(output, F_DUPFD_CLOEXEC, 0), "wb");
  *error = (bh_error){BH_ERROR_ARGUMENT, 0, "it cannot read `input`, or cannot write `output`", ""};
  const int is_copied = from && to && try_to_copy_image(from, to, error);
  if (from) {
    fclose(from);
  }
  if (to) {
    fclose(to);
  }
  return is_copied ? "ppm" : NULL;
}

BH_PLUGIN_ENTRY(png) {
  return parser_manifest("png");
}
