/* protobuf-c would unpack every sample at once, into many times the file's size. */
#include "import/pprof_file.h"

#define MOST_ROWS 4000000
#define MOST_TEXT_BYTES 65536
#define MALFORMED "it is damaged or cut short, or is no profile at all"

enum {
    WIRE_NUMBER = 0,
    WIRE_FIXED_64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED_32 = 5
};
enum {
    PROFILE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_TEXT,
    PROFILE_START = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL
};
enum {
    LOCATION_LINE = 4
};

typedef struct {
    uint64_t tag;
    bool is_number;
    uint64_t number;
    Cursor bytes;
} Field;

/* The plain numbers of a message, by their tags. */
typedef struct {
    uint64_t at[8];
} Numbers;

static bool next_field(PprofFile *file, Cursor *message, Field *field)
{
    if (message->rest.size == 0 || file->problem)
        return false;
    uint64_t key = cursor_uleb(message), wire = key & 7;
    *field = (Field){key >> 3, wire == WIRE_NUMBER};
    if (wire == WIRE_NUMBER)
        field->number = cursor_uleb(message);
    else if (wire == WIRE_BYTES)
        field->bytes = cursor_split(message, cursor_uleb(message));
    else if (wire == WIRE_FIXED_64 || wire == WIRE_FIXED_32)
        cursor_split(message, wire == WIRE_FIXED_64 ? 8 : 4);
    else
        cursor_fail(message);
    if (message->failed || field->tag == 0)
        file->problem = MALFORMED;
    return !file->problem;
}

static Numbers read_numbers(PprofFile *file, Cursor message)
{
    Numbers numbers = {0};
    for (Field field; next_field(file, &message, &field);)
        if (field.tag < G_N_ELEMENTS(numbers.at))
            numbers.at[field.tag] = field.number;
    return numbers;
}

static void check_rows(PprofFile *file, unsigned count)
{
    if (count > MOST_ROWS)
        file->problem = "it passes the limit of 4 million texts, functions, locations or the like";
}

static void add_row(PprofFile *file, GArray *table, const void *row)
{
    check_rows(file, g_array_append_vals(table, row, 1)->len);
}

static void read_location(PprofFile *file, Cursor message)
{
    Numbers own = read_numbers(file, message);
    PprofLocation location = {own.at[1], own.at[2], own.at[3], file->lines->len};
    for (Field field; next_field(file, &message, &field);) {
        if (field.tag != LOCATION_LINE)
            continue;
        Numbers line = read_numbers(file, field.bytes);
        add_row(file, file->lines, &(PprofLine){line.at[1], line.at[2]});
        location.line_count++;
    }
    add_row(file, file->locations, &location);
}

static void read_text(PprofFile *file, Span text)
{
    gssize length = (gssize)MIN(text.size, MOST_TEXT_BYTES);
    g_ptr_array_add(
        file->texts,
        g_string_chunk_insert_len(file->strings, length ? (const char *)text.bytes : "", length));
    check_rows(file, file->texts->len);
}

static void read_part(PprofFile *file, const Field *field)
{
    bool is_flat = field->tag == PROFILE_TYPE || field->tag == PROFILE_PERIOD_TYPE ||
                   field->tag == PROFILE_MAPPING || field->tag == PROFILE_FUNCTION;
    Numbers numbers = is_flat ? read_numbers(file, field->bytes) : (Numbers){0};
    const uint64_t *at = numbers.at;
    if (field->tag == PROFILE_TYPE)
        add_row(file, file->types, &(PprofType){at[1], at[2]});
    else if (field->tag == PROFILE_PERIOD_TYPE)
        file->period_type = (PprofType){at[1], at[2]};
    else if (field->tag == PROFILE_MAPPING)
        add_row(file, file->mappings, &(PprofMapping){at[1], at[2], at[4], at[5], at[6]});
    else if (field->tag == PROFILE_FUNCTION)
        add_row(file, file->functions, &(PprofFunction){at[1], at[2] ?: at[3], at[4], at[5]});
    else if (field->tag == PROFILE_LOCATION)
        read_location(file, field->bytes);
    else if (field->tag == PROFILE_TEXT)
        read_text(file, field->bytes.rest);
    else if (field->tag == PROFILE_START)
        file->start_unix_ns = (int64_t)field->number;
    else if (field->tag == PROFILE_DURATION)
        file->duration_ns = (int64_t)field->number;
    else if (field->tag == PROFILE_PERIOD)
        file->period = (int64_t)field->number;
}

#define TABLE_OF(Row) g_array_new(false, false, sizeof(Row))

PprofFile *pprof_file_read(Span content)
{
    PprofFile *file = g_new(PprofFile, 1);
    *file = (PprofFile){
        .content = content,
        .texts = g_ptr_array_new(),
        .types = TABLE_OF(PprofType),
        .mappings = TABLE_OF(PprofMapping),
        .functions = TABLE_OF(PprofFunction),
        .locations = TABLE_OF(PprofLocation),
        .lines = TABLE_OF(PprofLine),
        .sample = {TABLE_OF(uint64_t), TABLE_OF(int64_t), TABLE_OF(PprofLabel)},
        .strings = g_string_chunk_new(1 << 16),
    };
    Cursor cursor = {content};
    for (Field field; next_field(file, &cursor, &field);)
        read_part(file, &field);
    if (!file->problem && (file->texts->len == 0 || file->types->len == 0))
        file->problem = MALFORMED;
    if (file->types->len > PPROF_MOST_TYPES)
        file->problem = "it passes the limit of " G_STRINGIFY(PPROF_MOST_TYPES) " sample types";
    return file;
}

void pprof_file_free(PprofFile *file)
{
    GArray *tables[] = {file->types,         file->mappings,     file->functions,
                        file->locations,     file->lines,        file->sample.location_ids,
                        file->sample.values, file->sample.labels};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    g_ptr_array_unref(file->texts);
    g_string_chunk_free(file->strings);
    g_free(file);
}

/* They come one to a field, or packed. */
static void read_repeated(PprofFile *file, Field *field, GArray *numbers)
{
    if (field->is_number)
        add_row(file, numbers, &field->number);
    while (field->bytes.rest.size > 0 && !file->problem)
        add_row(file, numbers, &(uint64_t){cursor_uleb(&field->bytes)});
    if (field->bytes.failed)
        file->problem = MALFORMED;
}

static void read_sample(PprofFile *file, Cursor message)
{
    PprofSample *sample = &file->sample;
    g_array_set_size(sample->location_ids, 0);
    g_array_set_size(sample->values, 0);
    g_array_set_size(sample->labels, 0);
    for (Field field; next_field(file, &message, &field);) {
        if (field.tag == SAMPLE_LOCATIONS) {
            read_repeated(file, &field, sample->location_ids);
        } else if (field.tag == SAMPLE_VALUES) {
            read_repeated(file, &field, sample->values);
        } else if (field.tag == SAMPLE_LABEL) {
            Numbers label = read_numbers(file, field.bytes);
            add_row(file, sample->labels, &(PprofLabel){label.at[1], label.at[2], label.at[3]});
        }
    }
    if (!file->problem && sample->values->len != file->types->len)
        file->problem = "a sample does not have one value for each sample type";
}

bool pprof_file_next_sample(PprofFile *file, Cursor *cursor)
{
    for (Field field; next_field(file, cursor, &field);) {
        if (field.tag == PROFILE_SAMPLE) {
            read_sample(file, field.bytes);
            return !file->problem;
        }
    }
    return false;
}

const char *pprof_file_text(PprofFile *file, uint64_t index)
{
    if (index < file->texts->len)
        return file->texts->pdata[index];
    file->problem = "it refers to a text that it does not have";
    return "";
}
