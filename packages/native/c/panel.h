// The inner loop of every matrix product: some rows of a, times a panel of b that is a few vectors wide.
#pragma once
#include "vectors.h"

// A tile's sums stay in registers, of which AVX2 has half as many.
enum { PANEL_VECTORS = LANES == 8 ? 2 : 4, PANEL_COLUMNS = PANEL_VECTORS * LANES, BLOCK_ROWS = 264, BLOCK_INNER = 256 };

// Stretches of memory to fetch into the second-level cache, a few lines beside each tile. The oldest give way.
enum { STREAMS = 32, MOST_LINES_AHEAD = 4096 };
typedef struct {
  struct {
    const uint8_t *next, *end;
  } streams[STREAMS];
  uint32_t first, end;
  int64_t lines; // about how many are still to fetch
} ReadAhead;

// Fetches `lines`, or more if so many wait that they would come too late.
INLINE void read_ahead(ReadAhead *ahead, int64_t lines) {
  lines = most(lines, ahead->lines / 32);
  ahead->lines = most(0, ahead->lines - lines);
  for (; ahead->first != ahead->end; ahead->first++) {
    const uint8_t *next = ahead->streams[ahead->first % STREAMS].next,
                  *end = ahead->streams[ahead->first % STREAMS].end;
    for (; next < end && lines > 0; next += 64, lines--) __builtin_prefetch(next, 0, 2);
    ahead->streams[ahead->first % STREAMS].next = next;
    if (next < end) return;
  }
}

// out[out_rows[m] + j] = Σᵢ a[a_rows[m] + a_inner[i]] · b[i · b_step + j], plus what is there if it `adds`.
typedef struct {
  const float *a, *b;
  float *out;
  const int64_t *a_rows, *a_inner, *out_rows;
  int64_t b_step, rows, inner, columns;
  bool adds;
  float floor;      // if positive, results of a smaller size become 0
  ReadAhead *ahead; // or NULL
} Panel;

INLINE Floats flush(Floats x, float floor) { return (Floats)((Ints)x & ((Floats)((Ints)x & INT32_MAX) >= floor)); }

// All but `first` are constants wherever this is inlined. With `maximum`, that takes the place of the sum.
INLINE void tile(const Panel *panel, int64_t first, int height, int width, bool maximum) {
  const Part last = first_lanes(panel->columns - (width - 1) * LANES);
  const float *rows[8], *b = panel->b;
  Floats sums[8][PANEL_VECTORS], factors[PANEL_VECTORS];
  UNROLLED for (int m = 0; m < height; m++) {
    rows[m] = panel->a + panel->a_rows[first + m];
    UNROLLED for (int v = 0; v < width; v++) sums[m][v] = splat(0);
  }
  for (const int64_t *i = panel->a_inner, *end = i + panel->inner; i < end; i++, b += panel->b_step) {
    UNROLLED for (int v = 0; v < width; v++) factors[v] = v < width - 1 ? load(b + v * LANES) : load_part(b + v * LANES, last);
    UNROLLED for (int m = 0; m < height; m++) {
      const Floats x = splat(rows[m][*i]);
      UNROLLED for (int v = 0; v < width; v++) sums[m][v] = maximum ? at_least(sums[m][v], x * factors[v]) : mul_add(x, factors[v], sums[m][v]);
    }
  }
  float *const start = panel->out;
  const int64_t *const out_rows = panel->out_rows + first;
  if (panel->adds) {
    UNROLLED for (int m = 0; m < height; m++) {
      const float *out = start + out_rows[m];
      UNROLLED for (int v = 0; v < width; v++) {
        const Floats old = v < width - 1 ? load(out + v * LANES) : load_part(out + v * LANES, last);
        sums[m][v] = maximum ? at_least(sums[m][v], old) : sums[m][v] + old;
      }
    }
  }
  if (panel->floor > 0) {
    UNROLLED for (int m = 0; m < height; m++) {
      UNROLLED for (int v = 0; v < width; v++) sums[m][v] = flush(sums[m][v], panel->floor);
    }
  }
  UNROLLED for (int m = 0; m < height; m++) {
    float *out = start + out_rows[m];
    UNROLLED for (int v = 0; v < width - 1; v++) store(out + v * LANES, sums[m][v]);
    store_part(out + (width - 1) * LANES, sums[m][width - 1], last);
  }
}

INLINE void tiles(const Panel *panel, int width, bool maximum) {
  const int height = width == PANEL_VECTORS ? 6 : 8;
  int64_t row = 0;
  for (; row + height <= panel->rows; row += height) {
    if (panel->ahead) read_ahead(panel->ahead, 1 + panel->inner * height * width / 16);
    tile(panel, row, height, width, maximum);
  }
  for (; row + 2 <= panel->rows; row += 2) tile(panel, row, 2, width, maximum);
  if (row < panel->rows) tile(panel, row, 1, width, maximum);
}

// Takes 1 to PANEL_COLUMNS columns.
static void multiply_panel(const Panel *panel) {
  const int64_t vectors = divide_up(panel->columns, LANES);
  if (vectors == 1) tiles(panel, 1, false);
  else if (vectors == 2) tiles(panel, 2, false);
#if LANES != 8
  else if (vectors == 3) tiles(panel, 3, false);
  else tiles(panel, 4, false);
#endif
}

// Takes 1 to LANES columns.
static void maximise_panel(const Panel *panel) { tiles(panel, 1, true); }
