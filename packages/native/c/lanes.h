// The instructions of @tensorweave/kernels, which printed kernels are made of. They do what WebAssembly's do, and like
// those, every access to memory is checked: a kernel returns false at the first that is out of bounds.
#pragma once
#include "vectors.h"

// A vector of either kind. Casts between the kinds cost nothing.
typedef Ints Lanes;
#define F(x) ((Floats)(x))
#define W(x) ((Words)(x))

enum { MOST_ARGUMENTS = 16, MARGIN = 8192 };
typedef bool (*Kernel)(Memory, const uint32_t *);

// Sanitizers leave printed code out, and watch what it calls. It is most of the time of a build, and it touches only
// WebAssembly memory, whose ends they do not know.
#ifdef __SANITIZE_ADDRESS__
#define PRINTED __attribute__((no_sanitize("address", "undefined")))
#define IN_STEP PRINTED static
#else
#define PRINTED
#define IN_STEP INLINE
#endif
#define KERNEL(name) PRINTED static bool name(Memory memory UNUSED, const uint32_t *args UNUSED)
#define FORMULA(name) IN_STEP void name(Lanes *results, const Lanes *a, const Lanes *b UNUSED, const Lanes *c UNUSED)

#define REQUIRE(condition) \
  if (__builtin_expect(!(condition), 0)) return false
// Accesses within MARGIN bytes of one address all make the same check, so the compiler keeps only the first.
#define AT(address, offset, bytes) \
  ({ \
    REQUIRE((int64_t)(address) <= (int64_t)memory.size - most(MARGIN, (int64_t)(offset) + (int64_t)(bytes))); \
    memory.base + (address) + (offset); \
  })
#define LOAD(Type, address, offset) \
  ({ \
    Type loaded; \
    memcpy(&loaded, AT(address, offset, sizeof loaded), sizeof loaded); \
    loaded; \
  })
#define STORE(address, value, offset) memcpy(AT(address, offset, sizeof value), &value, sizeof value)
#define REINTERPRET(From, To, x) \
  (((union { \
     From from; \
     To to; \
   }){x}) \
       .to)

#define call(kernel, ...) REQUIRE(kernel(memory, (const uint32_t[MOST_ARGUMENTS]){__VA_ARGS__}))
#define call_at(position, ...) \
  REQUIRE(position < KERNEL_COUNT); \
  call(KERNELS[position], __VA_ARGS__)
#define copy_bytes(to, from, count) memmove(AT(to, 0, count), AT(from, 0, count), count)
#define fill_bytes(to, byte, count) memset(AT(to, 0, count), (int)byte, count)

#define S(x) ((int32_t)(x))
#define i32_of(bits) (bits)
#define i32_load(address, offset) LOAD(uint32_t, address, offset)
#define i32_store STORE
#define i32_add(a, b) (a + b)
#define i32_sub(a, b) (a - b)
#define i32_mul(a, b) (a * b)
#define i32_div(a, b) \
  ({ \
    REQUIRE(b != 0); \
    (uint32_t)((int64_t)S(a) / S(b)); \
  })
#define i32_rem(a, b) \
  ({ \
    REQUIRE(b != 0); \
    (uint32_t)((int64_t)S(a) % S(b)); \
  })
#define i32_and(a, b) (a & b)
#define i32_or(a, b) (a | b)
#define i32_xor(a, b) (a ^ b)
#define i32_shift_left(a, b) (a << (b & 31))
#define i32_shift_right(a, b) (a >> (b & 31))
#define i32_eq(a, b) (a == b)
#define i32_ne(a, b) (a != b)
#define i32_lt(a, b) (S(a) < S(b))
#define i32_gt(a, b) (S(a) > S(b))
#define i32_le(a, b) (S(a) <= S(b))
#define i32_ge(a, b) (S(a) >= S(b))
#define i32_below(a, b) (a < b)
#define i32_select(a, b, condition) (condition ? a : b)
#define i32_to_f32(x) ((float)S(x))
#define i32_to_f64(x) ((double)S(x))
#define i32_as_f32(x) REINTERPRET(uint32_t, float, x)

#define float_abs(x) (sizeof x == 4 ? __builtin_fabsf((float)x) : __builtin_fabs(x))
#define float_neg(x) (-x)
#define float_ceil(x) __builtin_ceil(x)
#define float_floor(x) __builtin_floor(x)
#define float_sqrt(x) __builtin_sqrt(x)
#define float_add(a, b) (a + b)
#define float_sub(a, b) (a - b)
#define float_mul(a, b) (a * b)
#define float_div(a, b) (a / b)
#define float_min(a, b) (b < a || b != b ? b : a)
#define float_max(a, b) (a < b || b != b ? b : a)
#define float_eq(a, b) (a == b)
#define float_ne(a, b) (a != b)
#define float_lt(a, b) (a < b)
#define float_gt(a, b) (a > b)
#define float_le(a, b) (a <= b)
#define float_ge(a, b) (a >= b)
#define TO_I32(x) \
  (uint32_t)(__builtin_expect(float_abs(x) < 0x1p31f, 1) ? S(x) : x > 0 ? INT32_MAX : x < 0 ? INT32_MIN : 0)
#define f32_of i32_as_f32
#define f32_load(address, offset) LOAD(float, address, offset)
#define f32_store STORE
#define f32_to_i32 TO_I32
#define f32_to_f64(x) ((double)x)
#define f32_bits(x) REINTERPRET(float, uint32_t, x)
#define f64_of(bits) REINTERPRET(uint64_t, double, bits)
#define f64_load(address, offset) LOAD(double, address, offset)
#define f64_store STORE
#define f64_to_i32 TO_I32
#define f64_to_f32(x) ((float)x)

#define PART(count) first_lanes(least(count, LANES))
#define floats_load(address, offset) LOAD(Lanes, address, offset)
#define floats_load_splat(address, offset) ((Lanes)splat(LOAD(float, address, offset)))
#define floats_load_first(address, count, offset) load_first(AT(address, offset, sizeof(Lanes)), S(count))
#define lanes_store STORE
#define lanes_store_first(address, x, count, offset) store_part(AT(address, offset, sizeof(Lanes)), F(x), PART(count))
#define lanes_swap(x, distance) SHUFFLE(x, x, SWAPPED, (int)distance)
#define lanes_zip(a, b, half) SHUFFLE(a, b, ZIPPED, (int)half)
#define ints_of(bits) ((Lanes){0} + S(bits))
#define floats_of ints_of
#define ints_splat ints_of
#define floats_splat(x) ((Lanes)splat(x))
#define ints_indices() INDICES
#define ints_lane(x, lane) ((uint32_t)x[lane])
#define floats_lane(x, lane) (F(x)[lane])
#define ints_any(x) any(x)
#define ints_all(x) (!any(x == 0))
#define ints_shift_left(x, count) ((Lanes)(W(x) << (count & 31)))
#define ints_shift_right(x, count) ((Lanes)(W(x) >> (count & 31)))
#define ints_shift_right_signed(x, count) (x >> S(count & 31))

// What works lane by lane: each is a function here, and a step of the loops in loop.h.
// clang-format off
#define UNARY(X) \
  X(ints_abs, greater(a, (Lanes)-W(a))) \
  X(ints_neg, -W(a)) \
  X(ints_not, ~a) \
  X(ints_to_f32x4, __builtin_convertvector(a, Floats)) \
  X(floats_to_i32x4, saturate(F(a))) \
  X(floats_abs, a & INT32_MAX) \
  X(floats_sqrt, square_root(F(a))) \
  X(floats_ceil, ROUND(F(a), POS_INF)) \
  X(floats_floor, ROUND(F(a), NEG_INF)) \
  X(floats_trunc, ROUND(F(a), ZERO)) \
  X(floats_nearest, ROUND(F(a), NEAREST_INT))
#define BINARY(X) \
  X(lanes_keep, a & b) \
  X(ints_add, W(a) + W(b)) \
  X(ints_sub, W(a) - W(b)) \
  X(ints_mul, W(a) * W(b)) \
  X(ints_min, lesser(a, b)) \
  X(ints_max, greater(a, b)) \
  X(ints_and, a & b) \
  X(ints_and_not, a & ~b) \
  X(ints_or, a | b) \
  X(ints_xor, a ^ b) \
  X(ints_eq, a == b) \
  X(ints_ne, a != b) \
  X(ints_lt, a < b) \
  X(ints_gt, a > b) \
  X(ints_le, a <= b) \
  X(ints_ge, a >= b) \
  X(floats_add, F(a) + F(b)) \
  X(floats_sub, F(a) - F(b)) \
  X(floats_mul, F(a) * F(b)) \
  X(floats_div, F(a) / F(b)) \
  X(floats_min, (Lanes)at_most(F(a), F(b)) | (Lanes)at_most(F(b), F(a))) \
  X(floats_max, ((Lanes)at_least(F(a), F(b)) & (Lanes)at_least(F(b), F(a))) | (F(a) != F(a)) | (F(b) != F(b))) \
  X(floats_at_most, at_most(F(a), F(b))) \
  X(floats_at_least, at_least(F(a), F(b))) \
  X(floats_eq, F(a) == F(b)) \
  X(floats_ne, F(a) != F(b)) \
  X(floats_lt, F(a) < F(b)) \
  X(floats_gt, F(a) > F(b)) \
  X(floats_le, F(a) <= F(b)) \
  X(floats_ge, F(a) >= F(b))
#define TERNARY(X) \
  X(ints_select, choose(c, a, b)) \
  X(floats_mul_add, mul_add(F(a), F(b), F(c)))

#define X(name, value) INLINE Lanes name(Lanes a) { return (Lanes)(value); }
UNARY(X)
#undef X
#define X(name, value) INLINE Lanes name(Lanes a, Lanes b) { return (Lanes)(value); }
BINARY(X)
#undef X
#define X(name, value) INLINE Lanes name(Lanes a, Lanes b, Lanes c) { return (Lanes)(value); }
TERNARY(X)
#undef X
// clang-format on
