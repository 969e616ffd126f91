/* Follows an ASP.NET Core app's requests. Its EventCounters show that it is one, and only then is
 * a session opened for its Meter, unless the feed has one for Meters anyway. */
#pragma once

#include "watcher/feed/feed_link.h"

typedef struct request_feed request_feed;

request_feed *request_feed_new(const feed_link *link, bool has_meters);
request_tally *request_feed_tally(request_feed *part);

/* Takes every EventCounter. */
void request_feed_note_counter(request_feed *part, const sample *taken);

/* These accept NULL. */
void request_feed_stop(request_feed *part);
bool request_feed_is_closed(const request_feed *part);
void request_feed_free(request_feed *part);
