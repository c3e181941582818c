// The loops that printed kernels reach through `callAddon`. Addresses and steps count bytes.
#pragma once
#include "lanes.h"
#include "panel.h"

static bool holds_floats(Memory memory, uint32_t address, uint32_t rows, uint32_t row_step, uint32_t columns,
                         uint32_t column_step) {
  const Span span = widen(widen((Span){address, address + 4.0}, rows, row_step), columns, column_step);
  return (address | row_step | column_step) % 4 == 0 && holds(memory, span);
}

#define call_transpose(...) REQUIRE(checked_transpose(memory, __VA_ARGS__))

// target[j][i] = source[i][j] for a source of `height` by `width` floats.
UNUSED static bool checked_transpose(Memory memory, uint32_t source, uint32_t source_step, uint32_t target,
                                     uint32_t target_step, uint32_t height, uint32_t width) {
  if (height == 0 || width == 0) return true;
  REQUIRE(holds_floats(memory, source, height, source_step, width, 4) &&
          holds_floats(memory, target, width, target_step, height, 4));
  float *const base = (float *)memory.base;
  transpose(base + target / 4, target_step / 4, base + source / 4, source_step / 4, height, width);
  return true;
}

static _Thread_local ReadAhead ahead;

#define call_read_soon(address, bytes) read_soon(memory, address, bytes)

// Asks this thread's next products to fetch some memory as they go. It is only a hint, so it is cut to fit the buffer.
UNUSED static void read_soon(Memory memory, int64_t address, int64_t bytes) {
  ReadAhead *const own = &ahead;
  own->streams[own->end % STREAMS].next = memory.base + least(address, (int64_t)memory.size);
  own->streams[own->end++ % STREAMS].end = memory.base + least(address + bytes, (int64_t)memory.size);
  own->lines = least(own->lines + bytes / 64, MOST_LINES_AHEAD);
  if (own->end - own->first > STREAMS) own->first++;
}

// Fetches some of that memory now, for a product that is not `dense`.
#define call_read_on(lines) read_ahead(&ahead, lines)
// The same for one of so many like tiles of a product.
#define call_read_share(tiles) read_share(tiles)

UNUSED static void read_share(uint32_t tiles) {
  ReadAhead *const own = &ahead;
  if (own->first != own->end) read_ahead(own, 1 + (uint32_t)own->lines / (uint32_t)most(1, tiles));
}

#define call_dense(...) REQUIRE(checked_dense(memory, __VA_ARGS__))

enum { SUM, ADD_SUM, MAXIMUM };

// out[m][j] = Σᵢ a(m, i) · b[i][j], on this thread and without packing. Rows of b and of out are `step` apart.
UNUSED static bool checked_dense(Memory memory, uint32_t a, uint32_t a_row_step, uint32_t a_inner_step, uint32_t b,
                                 uint32_t out, uint32_t step, uint32_t rows, uint32_t inner, uint32_t columns,
                                 uint32_t kind, uint32_t floor_bits) {
  if (rows == 0 || inner == 0 || columns == 0) return true;
  REQUIRE(holds_floats(memory, a, rows, a_row_step, inner, a_inner_step));
  REQUIRE(holds_floats(memory, b, inner, step, columns, 4) && holds_floats(memory, out, rows, step, columns, 4));
  float *const base = (float *)memory.base;
  int64_t a_rows[BLOCK_ROWS], out_rows[BLOCK_ROWS], a_inner[BLOCK_INNER];
  for (int64_t m = 0; m < least(rows, BLOCK_ROWS); m++) a_rows[m] = m * (a_row_step / 4), out_rows[m] = m * (step / 4);
  for (int64_t i = 0; i < least(inner, BLOCK_INNER); i++) a_inner[i] = i * (a_inner_step / 4);
  const int64_t width = kind == MAXIMUM ? LANES : PANEL_COLUMNS;
  for (int64_t m = 0; m < rows; m += BLOCK_ROWS) {
    for (int64_t j = 0; j < columns; j += width) {
      for (int64_t i = 0; i < inner; i += BLOCK_INNER) {
        const Panel panel = {
            .a = base + (a + m * a_row_step + i * a_inner_step) / 4,
            .b = base + (b + i * step) / 4 + j,
            .out = base + (out + m * step) / 4 + j,
            .a_rows = a_rows,
            .a_inner = a_inner,
            .out_rows = out_rows,
            .b_step = step / 4,
            .rows = least(BLOCK_ROWS, rows - m),
            .inner = least(BLOCK_INNER, inner - i),
            .columns = least(width, columns - j),
            .adds = kind == ADD_SUM || i > 0,
            .floor = i + BLOCK_INNER < inner ? 0 : i32_as_f32(floor_bits),
            .ahead = &ahead,
        };
        (kind == MAXIMUM ? maximise_panel : multiply_panel)(&panel);
      }
    }
  }
  return true;
}
