/* What the screen shows, and where the user is in it. */
#pragma once

#include "analysis/view.h"
#include "ui/top/leaflet.h"
#include "ui/top/live/session.h"
#include "ui/top/sheet.h"
#include "ui/top/snapshot.h"

#define BROWSER_RECENT_SECONDS 5

typedef struct {
    const View *view;
    Sheet *sheet;
} Tab;

/* One step of narrowing down. It keeps the thread, the rank and the region of the one before. */
typedef struct {
    char *title;  /* NULL for the first */
    char *thread; /* as the filters take them, or NULL */
    char *rank;
    char *region;
    char *function;
    GArray *tabs;
    unsigned tab;
} Level;

/* What keys are taken for. */
typedef enum {
    MODE_BROWSING,
    MODE_SEARCHING,
    MODE_TYPING, /* to the program */
    MODE_ASKING, /* what is to become of the program */
    MODE_LEAVING,
} Mode;

typedef enum {
    SPAN_FITTING, /* recent while the recording runs, and then whole */
    SPAN_RECENT,
    SPAN_WHOLE,
} Span;

typedef struct {
    Session *session; /* NULL for a saved result */
    SourceOptions sources;
    Snapshot *snapshot; /* NULL until the result could be read */
    char *read_failure; /* why the last reading failed, if it did */
    int64_t interval_us;
    bool is_temporary, wants_result;

    GPtrArray *levels;
    Mode mode;
    Span span;
    Measure measure;
    bool is_paused;
    bool shows_cold_code;
    const char *remark; /* an answer to the last key, or NULL */
    Leaflet *leaflet;   /* covers the tab, unless NULL */
    const char *leaflet_title;
    int first_line;  /* in sight, of the leaflet or of a tab that shows one */
    int output_back; /* lines by which the program's output is scrolled back */
    int page_height;

    Selection *selection;
    Table *table;        /* of the present tab; NULL if it has none */
    char *table_failure; /* why not */
    GPtrArray *warnings; /* about what is in sight */
} Browser;

/* These two are tabs, but no views of a result. */
extern const View browser_output, browser_menu;

void browser_init(Browser *browser, Session *session, SourceOptions sources);
void browser_deinit(Browser *browser);

/* Takes `snapshot` in place of the last. */
void browser_show(Browser *browser, Snapshot *snapshot);

/* Call after changing the tab, the span or the measure. */
void browser_update(Browser *browser);

Level *browser_level(const Browser *browser);
Tab *browser_tab(const Browser *browser);
bool browser_is_recording(const Browser *browser);
bool browser_shows_recent(const Browser *browser);
/* Whether the tab has a listing to scroll, rather than rows to select. */
bool browser_shows_code(const Browser *browser);

/* Goes to the tab of that name, leaving the levels that have none. False if there is no such. */
bool browser_go_to(Browser *browser, const char *name);

/* Each goes one level down. */
void browser_open_thread(Browser *browser, int64_t tid, const char *name);
void browser_open_rank(Browser *browser, int64_t rank);
void browser_open_region(Browser *browser, const char *name);
void browser_open_function(Browser *browser, const char *name, const char *signature);
void browser_open_menu(Browser *browser);

void browser_go_back(Browser *browser);

/* Takes `leaflet`; NULL uncovers the tab. */
void browser_cover(Browser *browser, const char *title, Leaflet *leaflet);
