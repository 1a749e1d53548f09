/* What the files of the collector share. Programs can write all of the area, so every link that is
 * read from it is checked. */
#pragma once

#include "record/mpi/tick_map.h"
#include "record/regions/collector.h"
#include "wire/regions.h"

typedef struct RegionTally RegionTally;

/* A thread that has a place in the area. */
struct RegionSeat {
    uint32_t index;
    WireRegionThread *wire;
    RegionRings rings;
    pid_t pid, tid;
    int64_t joined_ns;

    uint32_t thread_id;   /* 0 until its row is known */
    Thread *thread;       /* while Tasks has it */
    StoreThread stand_in; /* its row, if no source told of it */
    uint32_t namings;
    bool has_ended;
    RegionMoment end;
    bool is_gone; /* the kernel no longer has it */

    GPtrArray *tallies; /* parents first */
    GHashTable *tallies_by_cell;
    uint64_t events_read;
    uint64_t stays_seen;
    GArray *spans;        /* StoreRegionSpans that have yet to get a thread */
    StoreRegionStay stay; /* the latest; it is empty once it is in a batch */
    int64_t placed_until_ns;
};

/* Something that the program got wrong. */
typedef struct {
    int64_t count;
    const char *example;
} RegionSlips;

struct Regions {
    Tasks *tasks;
    Profile *profile;
    WireRegionDoor *door;
    GArray *dismissed;    /* pid_t */
    WireRegionArea *area; /* NULL if there was no room for it */
    uint32_t roomy_threads;
    bool starts_paused;
    bool is_asked_to_hold, is_held;
    TickMap ticks;
    TickMoment now;

    RegionSeat *seats[REGION_THREAD_LIMIT];
    uint32_t seats_used;    /* those beyond are NULL */
    GHashTable *unmatched;  /* by tid: a GQueue of the seats that have no row yet */
    GHashTable *processes;  /* by pid: RegionProcess */
    GHashTable *region_ids; /* by parent, kind and name */
    GStringChunk *text;
    uint32_t totals_made;
    int64_t spans_kept;
    bool is_busy; /* a ring filled quickly since the last drain */

    bool was_resumed;
    RegionSlips left_open;
    int64_t stray_ends;
    int64_t unplaced;
};

#define FOR_EACH_SEAT(seat, regions)                                                               \
    for (uint32_t seat_index = 0; seat_index < (regions)->seats_used; seat_index++)                \
        for (RegionSeat *seat = (regions)->seats[seat_index]; seat; seat = NULL)

/* A process that has joined. */
typedef struct {
    pid_t pid;
    GArray *turns;         /* its recent pauses and resumptions, in order of time */
    uint64_t odd_watch;    /* one that disagreed with those at the last drain, or 0 */
    StoreProcess stand_in; /* its row, if no source told of it */
} RegionProcess;

/* door.c */
bool region_door_open(Regions *regions);
void region_door_close(Regions *regions);
void region_door_settle(Regions *regions);

/* pauses.c */
RegionProcess *pauses_process(Regions *regions, pid_t pid);
void pauses_free_process(void *process);
void pauses_turn(Regions *regions, pid_t pid, bool is_paused, int64_t time_ns);
void pauses_follow_up(Regions *regions, int64_t now_ns);
void pauses_settle(Regions *regions, int64_t now_ns, bool last);
RegionMoment pauses_moment(Regions *regions, pid_t pid, int64_t time_ns);

/* stays.c */
int64_t stays_time_of(Regions *regions, uint64_t tick);
uint64_t stays_tick_at(Regions *regions, int64_t time_ns);
void stays_flush(const Regions *regions, RegionSeat *seat);

/* totals.c */
uint32_t totals_region_id(Regions *regions, RegionSeat *seat, uint32_t cell); /* or 0 */
void totals_take_event(Regions *regions, RegionSeat *seat, const WireRegionEntry *event);
/* Open regions count up to `now`. With `is_final`, they get a span too. */
void totals_settle(Regions *regions, RegionSeat *seat, RegionMoment now, bool is_final);
void totals_free_cells(Regions *regions, const RegionSeat *seat);
