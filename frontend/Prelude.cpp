#include "frontend/Prelude.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {

const std::string_view standardMacros = R"(
#define NULL 0
#define EOF (-1)
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define CHAR_BIT 8
#define CHAR_MIN (-128)
#define CHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295u
#define LONG_MIN (-9223372036854775807 - 1)
#define LONG_MAX 9223372036854775807
#define ULONG_MAX 18446744073709551615u
#define LLONG_MIN LONG_MIN
#define LLONG_MAX LONG_MAX
#define ULLONG_MAX ULONG_MAX
#define INT8_MIN CHAR_MIN
#define INT8_MAX CHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LONG_MIN
#define INT64_MAX LONG_MAX
#define UINT64_MAX ULONG_MAX
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52
#define INFINITY (1.0f / 0.0f)
#define HUGE_VAL (1.0 / 0.0)
#define NAN fabs(0.0f / 0.0f)
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
)";

const std::string_view standardDeclarations = R"(
typedef _Bool bool;
const bool false = 0, true = 1;
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t, intptr_t, ptrdiff_t;
typedef unsigned long uint64_t, uintptr_t, size_t;

int isnan(double x) { return x != x; }
int isinf(double x) { return fabs(x) == 1.0 / 0.0; }
int isfinite(double x) { return fabs(x) < 1.0 / 0.0; }

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
size_t strlen(const char *text);
int strcmp(const char *a, const char *b);

void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void free(void *memory);

typedef struct _IO_FILE FILE;
FILE *fopen(const char *path, const char *mode);
int fclose(FILE *file);
int feof(FILE *file);
int fflush(FILE *file);
int fgetc(FILE *file);
int fputc(int letter, FILE *file);
int fputs(const char *text, FILE *file);
size_t fread(void *to, size_t size, size_t count, FILE *file);
size_t fwrite(const void *from, size_t size, size_t count, FILE *file);
int fseek(FILE *file, long offset, int origin);
long ftell(FILE *file);
)";

bool isStandardHeader(std::string_view name) {
  constexpr std::string_view headers[] = {"assert", "ctype",  "errno",   "float",  "inttypes",
                                          "limits", "math",   "stdbool", "stddef", "stdint",
                                          "stdio",  "stdlib", "string",  "time"};
  if (name.ends_with(".h"))
    return llvm::is_contained(headers, name.substr(0, name.size() - 2));
  return name == "iostream" ||
         (name.starts_with('c') && llvm::is_contained(headers, name.substr(1)));
}

} // namespace costream
