// The corners of integer arithmetic, on operands that only arrive at run time.
#define CORNERS(a, b)                                                                              \
  Out[0].x = a + b;                                                                                \
  Out[1].x = a * b;                                                                                \
  Out[2].x = a / b;                                                                                \
  Out[3].x = a % b;                                                                                \
  Out[4].x = a << b;                                                                               \
  Out[5].x = abs(a) < 0;                                                                           \
  Out[6].x = (int)(a * 4.0f);                                                                      \
  Out[7].x = (char)(a + 200)
