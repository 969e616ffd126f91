#include "output/http/response.h"

#include "base/memory.h"

static const struct {
    int status;
    const char *phrase;
} phrases[] = {
    {200, "OK"},
    {400, "Bad Request"},
    {404, "Not Found"},
    {405, "Method Not Allowed"},
    {408, "Request Timeout"},
    {413, "Content Too Large"},
    {414, "URI Too Long"},
    {431, "Request Header Fields Too Large"},
    {500, "Internal Server Error"},
    {503, "Service Unavailable"},
    {505, "HTTP Version Not Supported"},
};

/* HTTP allows an empty one. */
static const char *phrase_of(int status) {
    for (size_t i = 0; i < ARRAY_LEN(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].phrase;
    return "";
}

/* Not strftime, whose names follow the locale. */
static void add_date(buffer *out, time_t now) {
    static const char days[][4] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
    static const char months[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    struct tm utc;
    if (gmtime_r(&now, &utc))
        buffer_printf(out, "Date: %s, %02d %s %d %02d:%02d:%02d GMT\r\n", days[utc.tm_wday],
                      utc.tm_mday, months[utc.tm_mon], utc.tm_year + 1900, utc.tm_hour, utc.tm_min,
                      utc.tm_sec);
}

http_response http_refusal(int status, const char *why) {
    http_response response = {.status = status, .content_type = HTTP_PLAIN_TEXT};
    buffer_printf(&response.body, "%s: %s\n", phrase_of(status), why);
    return response;
}

void http_add_head(buffer *out, const http_response *response, bool keep_alive, time_t now) {
    buffer_printf(out, "HTTP/1.1 %d %s\r\n", response->status, phrase_of(response->status));
    add_date(out, now);
    if (response->status == 405)
        buffer_add_text(out, "Allow: GET, HEAD\r\n");
    /* nosniff, since a body may hold a target's text, which a browser must not take for HTML. */
    buffer_printf(out,
                  "Content-Type: %s\r\nContent-Length: %zu\r\n"
                  "X-Content-Type-Options: nosniff\r\nConnection: %s\r\n\r\n",
                  response->content_type, response->body.size, keep_alive ? "keep-alive" : "close");
}
