/* A treap, under one lock: the kernel, too, changes a process's mappings one at a time. */
#include "agent/heap/mappings.h"

#include "agent/lock.h"

typedef struct Node {
    Mapping mapping;
    struct Node *lower;
    struct Node *higher;
} Node;

enum {
    NODES_AT_ONCE = 4 * ARCH_SMALLEST_PAGE / sizeof(Node),
};

static Lock lock;
static Node *root;
static Node *spare; /* linked by `lower` */

void mappings_begin(void)
{
    lock_release(&lock);
    root = spare = NULL;
}

bool mappings_lock(void)
{
    return room_lock(&lock);
}

void mappings_unlock(void)
{
    lock_release(&lock);
}

static uint64_t priority(const Node *node)
{
    uint64_t mixed = (uint64_t)node * GOLDEN_RATIO;
    return (mixed ^ mixed >> 32) * GOLDEN_RATIO;
}

static void recycle(Node *node)
{
    node->lower = spare;
    spare = node;
}

/* Parts a tree into the mappings that start below an address, and the rest. */
static void split(Node *tree, uint64_t address, Node **below, Node **rest)
{
    while (tree) {
        if (tree->mapping.start < address) {
            *below = tree;
            below = &tree->higher;
            tree = tree->higher;
        } else {
            *rest = tree;
            rest = &tree->lower;
            tree = tree->lower;
        }
    }
    *below = *rest = NULL;
}

bool mappings_add(Mapping mapping)
{
    Node *more = spare ? NULL : room_map_table(NODES_AT_ONCE * sizeof *more);
    for (size_t i = 0; more && i < NODES_AT_ONCE; i++)
        recycle(&more[i]);
    Node *node = spare;
    if (!node)
        return false;
    spare = node->lower;
    node->mapping = mapping;
    Node **link = &root;
    while (*link && priority(*link) > priority(node))
        link = mapping.start < (*link)->mapping.start ? &(*link)->lower : &(*link)->higher;
    split(*link, mapping.start, &node->lower, &node->higher);
    *link = node;
    return true;
}

static void erase(Node **link)
{
    Node *lower = (*link)->lower;
    Node *higher = (*link)->higher;
    recycle(*link);
    while (lower && higher) {
        if (priority(lower) > priority(higher)) {
            *link = lower;
            link = &lower->higher;
            lower = lower->higher;
        } else {
            *link = higher;
            link = &higher->lower;
            higher = higher->lower;
        }
    }
    *link = lower ?: higher;
}

/* A link to any mapping that overlaps the range, or to NULL. */
static Node **find_overlap(uint64_t start, uint64_t end)
{
    Node **link = &root;
    while (*link && (end <= (*link)->mapping.start || start >= (*link)->mapping.end))
        link = end <= (*link)->mapping.start ? &(*link)->lower : &(*link)->higher;
    return link;
}

bool mappings_cut(uint64_t start, uint64_t end, MappingLoss *tell)
{
    bool found = false;
    for (Node **link = NULL; *(link = find_overlap(start, end)); found = true) {
        Mapping before = (*link)->mapping;
        erase(link);
        Mapping ends[] = {{before.start, start, before.site}, {end, before.end, before.site}};
        uint64_t bytes = before.end - before.start;
        int pieces = 0;
        for (size_t i = 0; i < 2; i++) {
            if (ends[i].start < ends[i].end && mappings_add(ends[i])) {
                bytes -= ends[i].end - ends[i].start;
                pieces++;
            }
        }
        tell(&before, bytes, pieces);
    }
    return found;
}
