// The vectors of one instruction set, and the few operations that the compiler's extensions cannot spell.
#pragma once
#include "addon.h"
#include <string.h>

#define INLINE static inline __attribute__((always_inline, unused))
#define UNUSED __attribute__((unused))
#define UNROLLED _Pragma("GCC unroll 16")

typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t Words __attribute__((vector_size(4 * LANES)));

INLINE Floats load(const void *from) {
  Floats x;
  memcpy(&x, from, sizeof x);
  return x;
}
INLINE void store(void *to, Floats x) { memcpy(to, &x, sizeof x); }
INLINE Floats splat(float x) { return x - (Floats){0}; }

// EACH_LANE(f, x) lists f(0, x), f(1, x) and so on. `Part` is the first lanes of a vector: 1 to LANES of them.
// at_least(a, b) is `a < b ? b : a`, and at_most(a, b) `b < a ? b : a`, so only a NaN in `a` survives.
#define FOUR_LANES(f, x, i) f(i, x), f(i + 1, x), f(i + 2, x), f(i + 3, x)
#if LANES == 16
#include <immintrin.h>
#define EACH_LANE(f, x) FOUR_LANES(f, x, 0), FOUR_LANES(f, x, 4), FOUR_LANES(f, x, 8), FOUR_LANES(f, x, 12)
#define ROUND(x, mode) _mm512_roundscale_ps(x, _MM_FROUND_TO_##mode | _MM_FROUND_NO_EXC)
#define X86(name) _mm512_##name
typedef __m512i X86Ints;
typedef __mmask16 Part;
INLINE Part first_lanes(int64_t count) { return (Part)((1u << count) - 1); }
INLINE Floats load_part(const void *from, Part part) { return _mm512_maskz_loadu_ps(part, from); }
INLINE void store_part(void *to, Floats x, Part part) {
  // A load cannot take its value straight from a masked store.
  if (part == 0xffff) store(to, x);
  else if (part == 0xff) _mm256_storeu_ps(to, _mm512_castps512_ps256(x));
  else if (part == 0xf) _mm_storeu_ps(to, _mm512_castps512_ps128(x));
  else _mm512_mask_storeu_ps(to, part, x);
}
INLINE bool any(Ints x) { return _mm512_test_epi32_mask((X86Ints)x, (X86Ints)x) != 0; }
#elif LANES == 8
#include <immintrin.h>
#define EACH_LANE(f, x) FOUR_LANES(f, x, 0), FOUR_LANES(f, x, 4)
#define ROUND(x, mode) _mm256_round_ps(x, _MM_FROUND_TO_##mode | _MM_FROUND_NO_EXC)
#define X86(name) _mm256_##name
typedef __m256i X86Ints;
typedef int Part;
INLINE Part first_lanes(int64_t count) { return (Part)count; }
INLINE X86Ints mask_of(Part part) { return (X86Ints)((Ints){0, 1, 2, 3, 4, 5, 6, 7} < part); }
INLINE Floats load_part(const void *from, Part part) { return _mm256_maskload_ps(from, mask_of(part)); }
INLINE void store_part(void *to, Floats x, Part part) {
  // A masked store takes some twenty cycles on AMD's older cores.
  if (part == 8) store(to, x);
  else if (part == 4) _mm_storeu_ps(to, _mm256_castps256_ps128(x));
  else _mm256_maskstore_ps(to, mask_of(part), x);
}
INLINE bool any(Ints x) { return !_mm256_testz_si256((X86Ints)x, (X86Ints)x); }
#else
#include <arm_neon.h>
#define EACH_LANE(f, x) FOUR_LANES(f, x, 0)
#define ROUND(x, mode) ((Floats)ROUND_##mode((float32x4_t)(x)))
#define ROUND_NEG_INF vrndmq_f32
#define ROUND_POS_INF vrndpq_f32
#define ROUND_ZERO vrndq_f32
#define ROUND_NEAREST_INT vrndnq_f32
typedef int Part;
INLINE Part first_lanes(int64_t count) { return (Part)count; }
INLINE Floats load_part(const void *from, Part part) {
  const float *x = from;
  return part == 4 ? load(from) : (Floats){x[0], part > 1 ? x[1] : 0, part > 2 ? x[2] : 0, 0};
}
INLINE void store_part(void *to, Floats x, Part part) {
  if (part == 4) store(to, x);
  else
    for (int i = 0; i < part; i++) ((float *)to)[i] = x[i];
}
INLINE bool any(Ints x) { return vmaxvq_u32((uint32x4_t)x) != 0; }
#endif

INLINE Ints choose(Ints mask, Ints a, Ints b) { return (a & mask) | (b & ~mask); }

#ifdef X86
INLINE Floats mul_add(Floats a, Floats b, Floats c) { return X86(fmadd_ps)(a, b, c); }
INLINE Floats square_root(Floats x) { return X86(sqrt_ps)(x); }
INLINE Floats at_least(Floats a, Floats b) { return X86(max_ps)(b, a); }
INLINE Floats at_most(Floats a, Floats b) { return X86(min_ps)(b, a); }
INLINE Ints greater(Ints a, Ints b) { return (Ints)X86(max_epi32)((X86Ints)a, (X86Ints)b); }
INLINE Ints lesser(Ints a, Ints b) { return (Ints)X86(min_epi32)((X86Ints)a, (X86Ints)b); }
INLINE Ints saturate(Floats x) { return ((Ints)X86(cvttps_epi32)(x) ^ (x >= 0x1p31f)) & (x == x); }
#else
INLINE Floats mul_add(Floats a, Floats b, Floats c) {
  return (Floats)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}
INLINE Floats square_root(Floats x) { return (Floats)vsqrtq_f32((float32x4_t)x); }
INLINE Floats at_least(Floats a, Floats b) { return (Floats)choose(a < b, (Ints)b, (Ints)a); }
INLINE Floats at_most(Floats a, Floats b) { return (Floats)choose(b < a, (Ints)b, (Ints)a); }
INLINE Ints greater(Ints a, Ints b) { return (Ints)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }
INLINE Ints lesser(Ints a, Ints b) { return (Ints)vminq_s32((int32x4_t)a, (int32x4_t)b); }
INLINE Ints saturate(Floats x) { return (Ints)vcvtq_s32_f32((float32x4_t)x); }
#endif

// Lane i of the result is lane f(i, x) of `a` and `b` laid end to end.
#ifdef __clang__
#define SHUFFLE(a, b, f, x) __builtin_shufflevector(a, b, EACH_LANE(f, x))
#else
#define SHUFFLE(a, b, f, x) __builtin_shuffle(a, b, (Ints){EACH_LANE(f, x)})
#endif
#define SWAPPED(i, distance) (((i) ^ (distance)) % LANES)
#define ZIPPED(i, half) ((i) / 2 + (i) % 2 * LANES + (half) * LANES / 2)
#define INDICES ((Ints){EACH_LANE(SWAPPED, 0)})

// Like `load_part`, where a whole vector may be read. A masked load is slower from memory.
INLINE Ints load_first(const void *from, int32_t count) {
#if LANES == 16
  // Reading past a half that was just stored would wait for it to reach the cache.
  if (count == 8) return (Ints)_mm512_zextps256_ps512(_mm256_loadu_ps(from));
#endif
  return (Ints)load(from) & (INDICES < count);
}

// to[j][i] = from[i][j] for up to LANES by LANES floats. Steps count floats.
INLINE void transpose_block(float *to, int64_t to_step, const float *from, int64_t from_step, int64_t height,
                            int64_t width) {
  Floats rows[LANES], zipped[LANES];
  UNROLLED for (int i = 0; i < LANES; i++) rows[i] = i < height ? load_part(from + i * from_step, first_lanes(width)) : splat(0);
  UNROLLED for (int round = 1; round < LANES; round *= 2) {
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
      zipped[2 * i] = SHUFFLE(rows[i], rows[i + LANES / 2], ZIPPED, 0);
      zipped[2 * i + 1] = SHUFFLE(rows[i], rows[i + LANES / 2], ZIPPED, 1);
    }
    UNROLLED for (int i = 0; i < LANES; i++) rows[i] = zipped[i];
  }
  UNROLLED for (int j = 0; j < LANES; j++) if (j < width) store_part(to + j * to_step, rows[j], first_lanes(height));
}

static void transpose(float *to, int64_t to_step, const float *from, int64_t from_step, int64_t height, int64_t width) {
  for (int64_t i = 0; i < height; i += LANES) {
    for (int64_t j = 0; j < width; j += LANES) {
      float *corner = to + j * to_step + i;
      const float *source = from + i * from_step + j;
      if (i + LANES <= height && j + LANES <= width) transpose_block(corner, to_step, source, from_step, LANES, LANES);
      else transpose_block(corner, to_step, source, from_step, least(LANES, height - i), least(LANES, width - j));
    }
  }
}
