#include "tui/scroll.h"

static int within(int value, int least, int most) {
    value = value > most ? most : value;
    return value < least ? least : value;
}

int scroll_step(const scroll *place, keypress key) {
    switch (key) {
    case PRESS_UP:
    case 'k':
        return -1;
    case PRESS_DOWN:
    case 'j':
        return 1;
    case PRESS_PAGE_UP:
        return -place->page;
    case PRESS_PAGE_DOWN:
    case ' ':
        return place->page;
    case PRESS_HOME:
        return -place->count;
    case PRESS_END:
        return place->count;
    default:
        return 0;
    }
}

void scroll_fit(scroll *place, int count, int page) {
    place->count = count;
    place->page = page > 1 ? page : 1;
    place->top = within(place->top, 0, count - place->page);
}

void scroll_fit_cursor(scroll *place, int count, int page) {
    place->cursor = within(place->cursor, 0, count - 1);
    place->top = within(place->top, place->cursor - page + 1, place->cursor);
    scroll_fit(place, count, page);
}
