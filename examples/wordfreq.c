/* Counts the words of a generated text and prints the commonest.
 *
 * It has a performance bug for Dwell to find. The hash looks innocent and costs little, but it
 * only adds up letters, so the words crowd into a few hundred of the 65,536 buckets and the time
 * goes to walking chains in find_entry. Try `hash = hash * 31 + *word`, and profile it again. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUCKETS = 1 << 16,
    VOCABULARY = 30000,
    TEXT_WORDS = 3000000,
    LONGEST_WORD = 10,
    WORDS_SHOWN = 3,
};

typedef struct Entry {
    struct Entry *next;
    long count;
    char word[LONGEST_WORD + 1];
} Entry;

typedef struct {
    Entry *buckets[BUCKETS];
    Entry entries[VOCABULARY];
    size_t used;
} Table;

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

static char *spell_word(char *out, uint64_t word)
{
    unsigned length = 3 + next_random(&word) % (LONGEST_WORD - 2);
    while (length--)
        *out++ = 'a' + next_random(&word) % 26;
    return out;
}

/* As in prose, a few words are common and most are rare. */
static void generate_text(char *out)
{
    uint64_t state = 1;
    for (int i = 0; i < TEXT_WORDS; i++) {
        uint32_t rarest = 1 + next_random(&state) % VOCABULARY;
        out = spell_word(out, next_random(&state) % rarest);
        *out++ = ' ';
    }
    *out = '\0';
}

static unsigned hash_word(const char *word)
{
    unsigned hash = 0;
    for (; *word; word++)
        hash = hash + *word;
    return hash % BUCKETS;
}

static Entry *find_entry(Entry *chain, const char *word)
{
    for (Entry *entry = chain; entry; entry = entry->next)
        if (entry->word[0] == word[0] && strcmp(entry->word, word) == 0)
            return entry;
    return NULL;
}

static void count_word(Table *table, const char *word)
{
    Entry **bucket = &table->buckets[hash_word(word)];
    Entry *entry = find_entry(*bucket, word);
    if (!entry) {
        entry = &table->entries[table->used++];
        snprintf(entry->word, sizeof entry->word, "%s", word);
        entry->next = *bucket;
        *bucket = entry;
    }
    entry->count++;
}

static void count_words(Table *table, char *text)
{
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
        count_word(table, word);
}

static int by_falling_count(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    return (a->count < b->count) - (a->count > b->count);
}

static void print_commonest(Table *table)
{
    qsort(table->entries, table->used, sizeof(Entry), by_falling_count);
    printf("%d words, %zu different. The commonest:\n", TEXT_WORDS, table->used);
    for (int i = 0; i < WORDS_SHOWN; i++)
        printf("%8ld  %s\n", table->entries[i].count, table->entries[i].word);
}

int main(void)
{
    static char text[TEXT_WORDS * (LONGEST_WORD + 1) + 1];
    static Table table;
    generate_text(text);
    count_words(&table, text);
    print_commonest(&table);
    return 0;
}
