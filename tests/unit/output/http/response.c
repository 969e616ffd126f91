#include "output/http/response.h"

#include "support/expect.h"

Test(http_response, has_a_head_that_describes_its_body) {
    http_response response = http_refusal(405, "why");
    buffer head = {0};
    http_add_head(&head, &response, false, 1000000000);
    expect_text(buffer_text(&response.body), "Method Not Allowed: why\n");
    expect_text(buffer_text(&head), "HTTP/1.1 405 Method Not Allowed\r\n"
                                    "Date: Sun, 09 Sep 2001 01:46:40 GMT\r\n"
                                    "Allow: GET, HEAD\r\n"
                                    "Content-Type: text/plain; charset=utf-8\r\n"
                                    "Content-Length: 24\r\n"
                                    "X-Content-Type-Options: nosniff\r\n"
                                    "Connection: close\r\n\r\n");
    buffer_free(&head);
    buffer_free(&response.body);
}
