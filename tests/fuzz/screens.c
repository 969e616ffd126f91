#include "screens.h"

#include "base/text.h"
#include "checks.h"
#include "tui/layout.h"

void screens_check(view *state, const char *keys, uint8_t choices) {
    state->dump_type = "full";
    state->dump_folder = ".";
    for (; *keys; keys++) {
        view_press(state, (keypress)*keys);
        frame screen = frame_new(20 + choices % 16 * 8, 6 + choices / 32 * 5, !(choices & 16));
        layout_view(state, &screen);
        for (int i = 0; i < screen.width * screen.height; i++) {
            uint32_t glyph = screen.cells[i].glyph;
            require(!glyph || (!text_is_control(glyph) && (screen.unicode || glyph < 0x80)));
        }
        frame_free(&screen);
    }
    view_free(state);
}
