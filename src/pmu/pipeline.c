/* docs/counters.md names the source of each formula and encoding. */
#include "pmu/pipeline.h"

#include <glib.h>

/* Counts that are estimates may put a share a little outside 0 to 1, but not by this much. */
#define WIDEST_SLIP 0.25

/* Formulas. Each takes the counts in the order of its models' events. */

static double rest_of(double first, double second, double third)
{
    return 1 - first - second - third;
}

static void from_uops(double width, double core_cycles, const double *counts, double *shares)
{
    enum {
        NOT_DELIVERED,
        ISSUED,
        RETIRED,
        RECOVERY_CYCLES
    };
    double slots = width * core_cycles;
    double wasted = counts[ISSUED] - counts[RETIRED] + width * counts[RECOVERY_CYCLES];
    shares[PIPELINE_RETIRING] = counts[RETIRED] / slots;
    shares[PIPELINE_FRONT_END] = counts[NOT_DELIVERED] / slots;
    shares[PIPELINE_BAD_SPECULATION] = wasted / slots;
    shares[PIPELINE_BACK_END] = 1 - (counts[RETIRED] + counts[NOT_DELIVERED] + wasted) / slots;
}

static void intel_uops(double width, const double *counts, double *shares)
{
    from_uops(width, counts[0], counts + 1, shares);
}

/* A thread has all of a cycle while its sibling is idle, and else half of it. */
static void intel_uops_with_sibling(double width, const double *counts, double *shares)
{
    enum {
        CYCLES,
        ALONE,
        REFERENCE,
        UOPS
    };
    from_uops(width, counts[CYCLES] / 2 * (1 + counts[ALONE] / counts[REFERENCE]), counts + UOPS,
              shares);
}

/* These have an event for each part, in the order of the parts. */
static void parts_of_their_sum(G_GNUC_UNUSED double width, const double *counts, double *shares)
{
    for (int part = 0; part < PIPELINE_PARTS; part++)
        shares[part] = counts[part] / (counts[0] + counts[1] + counts[2] + counts[3]);
}

static void parts_of_cycles(double width, const double *counts, double *shares)
{
    for (int part = 0; part < PIPELINE_PARTS; part++)
        shares[part] = counts[1 + part] / (width * counts[0]);
}

static void intel_metrics(double width, const double *counts, double *shares)
{
    parts_of_their_sum(width, counts + 1, shares);
}

enum {
    METRICS_SLOTS,
    METRICS_DROPPED = 1 + PIPELINE_PARTS,
    METRICS_CLEARS
};

static void intel_metrics_with_drops(double width, const double *counts, double *shares)
{
    intel_metrics(width, counts, shares);
    shares[PIPELINE_FRONT_END] -= counts[METRICS_DROPPED] / counts[METRICS_SLOTS];
    shares[PIPELINE_BAD_SPECULATION] += counts[METRICS_DROPPED] / counts[METRICS_SLOTS];
}

static void intel_metrics_with_clears(double width, const double *counts, double *shares)
{
    intel_metrics_with_drops(width, counts, shares);
    shares[PIPELINE_BACK_END] += width * counts[METRICS_CLEARS] / counts[METRICS_SLOTS];
    shares[PIPELINE_BAD_SPECULATION] -= width * counts[METRICS_CLEARS] / counts[METRICS_SLOTS];
}

/* How the events of Gracemont and of Zen begin. */
enum {
    SLOT_CYCLES,
    SLOT_RETIRED,
    SLOT_FRONT_END,
    SLOT_BACK_END,
    SLOT_DISPATCHED
};

static void intel_gracemont(double width, const double *counts, double *shares)
{
    double slots = width * counts[SLOT_CYCLES];
    shares[PIPELINE_RETIRING] = counts[SLOT_RETIRED] / slots;
    shares[PIPELINE_FRONT_END] = counts[SLOT_FRONT_END] / slots;
    shares[PIPELINE_BACK_END] = counts[SLOT_BACK_END] / slots;
    shares[PIPELINE_BAD_SPECULATION] =
        rest_of(shares[PIPELINE_RETIRING], shares[PIPELINE_FRONT_END], shares[PIPELINE_BACK_END]);
}

/* What is left is the slots that went to the sibling thread, so that part needs its own event. */
static void amd_zen(double width, const double *counts, double *shares)
{
    intel_gracemont(width, counts, shares);
    shares[PIPELINE_BAD_SPECULATION] =
        (counts[SLOT_DISPATCHED] - counts[SLOT_RETIRED]) / (width * counts[SLOT_CYCLES]);
}

enum {
    ARM_CYCLES,
    ARM_STALLED,
    ARM_FRONT,
    ARM_BACK,
    ARM_ISSUED,
    ARM_RETIRED,
    ARM_FLUSHES
};

/* Each flush is taken to cost so many cycles of front-end and back-end stalls. */
static void from_stalls(double width, double front_cycles, double back_cycles, const double *counts,
                        double *shares)
{
    double slots = width * counts[ARM_CYCLES];
    double flushes = counts[ARM_FLUSHES] / counts[ARM_CYCLES];
    double busy = 1 - counts[ARM_STALLED] / slots;
    double kept = counts[ARM_RETIRED] / counts[ARM_ISSUED];
    shares[PIPELINE_RETIRING] = busy * kept;
    shares[PIPELINE_FRONT_END] = counts[ARM_FRONT] / slots - front_cycles * flushes;
    shares[PIPELINE_BAD_SPECULATION] = busy * (1 - kept) + (front_cycles + back_cycles) * flushes;
    shares[PIPELINE_BACK_END] = counts[ARM_BACK] / slots - back_cycles * flushes;
}

static void arm_v1(double width, const double *counts, double *shares)
{
    from_stalls(width, 4, 0, counts, shares);
}

static void arm_n2(double width, const double *counts, double *shares)
{
    from_stalls(width, 1, 3, counts, shares);
}

/* An erratum: these revisions count one front-end stall too many in each cycle. */
static void arm_early_n2(double width, const double *counts, double *shares)
{
    double corrected[ARM_FLUSHES + 1];
    for (int i = 0; i <= ARM_FLUSHES; i++)
        corrected[i] = counts[i] - (i == ARM_STALLED || i == ARM_FRONT ? counts[ARM_CYCLES] : 0);
    arm_n2(width, corrected, shares);
}

static void arm_n3(double width, const double *counts, double *shares)
{
    from_stalls(width, 1, 0, counts, shares);
}

/* Events. */

#define X86(event, umask) (((event)&0xffULL) | (umask) << 8 | ((event)&0xf00ULL) << 24)
#define AT_LEAST_ONE (1 << 24) /* counts the cycles that have any */
#define EDGE (1 << 18)

/* clang-format off */
#define INTEL_CYCLES {"cpu_clk_unhalted.thread", X86(0x3c, 0x00)}
#define INTEL_UOPS(recovery, is_apart) \
    {"idq_uops_not_delivered.core", X86(0x9c, 0x01), is_apart}, \
    {"uops_issued.any", X86(0x0e, 0x01)}, \
    {"uops_retired.retire_slots", X86(0xc2, 0x02)}, \
    {"int_misc.recovery_cycles", recovery}
#define INTEL_SIBLING \
    {"cpu_clk_unhalted.one_thread_active", X86(0x3c, 0x02)}, \
    {"cpu_clk_unhalted.ref_xclk", X86(0x3c, 0x01)}
#define SANDY_BRIDGE_RECOVERY (X86(0x0d, 0x03) | AT_LEAST_ONE)
#define SKYLAKE_RECOVERY X86(0x0d, 0x01)

#define INTEL_PARTS(retiring, front_end, bad_speculation, back_end) \
    {"topdown-retiring", retiring}, {"topdown-fe-bound", front_end}, \
    {"topdown-bad-spec", bad_speculation}, {"topdown-be-bound", back_end}
#define INTEL_METRICS \
    {"slots", X86(0, 0x04)}, INTEL_PARTS(X86(0, 0x80), X86(0, 0x82), X86(0, 0x81), X86(0, 0x83))
#define ATOM_CYCLES {"cpu_clk_unhalted.core", X86(0x3c, 0x00)}
#define SKYMONT_PARTS INTEL_PARTS(X86(0xc2, 0x02), X86(0x9c, 0x01), X86(0x73, 0), X86(0xa4, 0x02))

/* Five, as the kernel's watchdog holds one of the six counters. */
#define ZEN_EVENTS \
    {"ls_not_halted_cyc", X86(0x76, 0x00)}, \
    {"ex_ret_ops", X86(0xc1, 0x00)}, \
    {"de_no_dispatch_per_slot.no_ops_from_frontend", X86(0x1a0, 0x01)}, \
    {"de_no_dispatch_per_slot.backend_stalls", X86(0x1a0, 0x1e)}, \
    {"de_src_op_disp.all", X86(0xaa, 0x07)}

#define ARM_STALLS \
    {"cpu_cycles", 0x11}, {"stall_slot", 0x3f}, {"stall_slot_frontend", 0x3e}, \
    {"stall_slot_backend", 0x3d}, {"op_spec", 0x3b}, {"op_retired", 0x3a}
#define ARM_MISPREDICTIONS {"br_mis_pred", 0x10}
#define ARM_FLUSH_CYCLES {"stall_frontend_flush", 0x8162}

const PipelineModel pipeline_models[] = {
    {"sandybridge", "Intel Sandy Bridge to Broadwell",
     {INTEL_CYCLES, INTEL_UOPS(SANDY_BRIDGE_RECOVERY, false)}, false, 4, intel_uops},
    {"sandybridge-smt", "Intel Sandy Bridge to Broadwell with SMT",
     {INTEL_CYCLES, INTEL_SIBLING, INTEL_UOPS(SANDY_BRIDGE_RECOVERY, true)},
     false, 4, intel_uops_with_sibling},
    {"skylake", "Intel Skylake to Cascade Lake",
     {INTEL_CYCLES, INTEL_UOPS(SKYLAKE_RECOVERY, false)}, false, 4, intel_uops},
    {"skylake-smt", "Intel Skylake to Cascade Lake with SMT",
     {INTEL_CYCLES, INTEL_SIBLING, INTEL_UOPS(SKYLAKE_RECOVERY, true)},
     false, 4, intel_uops_with_sibling},
    {"icelake", "Intel Ice Lake to Rocket Lake",
     {INTEL_METRICS, {"int_misc.uop_dropping", X86(0x0d, 0x10)},
      {"int_misc.clears_count", X86(0x0d, 0x01) | AT_LEAST_ONE | EDGE}},
     true, 5, intel_metrics_with_clears},
    {"goldencove", "Intel Golden Cove to Redwood Cove",
     {INTEL_METRICS, {"int_misc.uop_dropping", X86(0xad, 0x10)}}, true, 6, intel_metrics_with_drops},
    {"lioncove", "Intel Lion Cove and Cougar Cove", {INTEL_METRICS}, true, 8, intel_metrics},

    {"tremont", "Intel Tremont",
     {INTEL_PARTS(X86(0xc2, 0), X86(0x71, 0), X86(0x73, 0x06), X86(0x74, 0))},
     false, 4, parts_of_their_sum},
    {"gracemont", "Intel Gracemont",
     {ATOM_CYCLES, {"topdown-retiring", X86(0xc2, 0)}, {"topdown-fe-bound", X86(0x71, 0)},
      {"topdown-be-bound", X86(0x74, 0)}}, false, 5, intel_gracemont},
    {"crestmont", "Intel Crestmont",
     {ATOM_CYCLES, INTEL_PARTS(X86(0x72, 0), X86(0x71, 0), X86(0x73, 0), X86(0x74, 0))},
     false, 6, parts_of_cycles},
    {"skymont", "Intel Skymont", {ATOM_CYCLES, SKYMONT_PARTS}, false, 8, parts_of_cycles},
    {"darkmont", "Intel Darkmont", {SKYMONT_PARTS}, false, 8, parts_of_their_sum},

    {"zen4", "AMD Zen 4", {ZEN_EVENTS}, false, 6, amd_zen},
    {"zen5", "AMD Zen 5 and Zen 6", {ZEN_EVENTS}, false, 8, amd_zen},

    {"neoverse-v1", "Arm Neoverse V1", {ARM_STALLS, ARM_MISPREDICTIONS}, false, 8, arm_v1},
    {"neoverse-n2-r0p2", "Arm Neoverse N2 up to r0p2",
     {ARM_STALLS, ARM_MISPREDICTIONS}, false, 5, arm_early_n2},
    {"neoverse-n2", "Arm Neoverse N2", {ARM_STALLS, ARM_MISPREDICTIONS}, false, 5, arm_n2},
    {"neoverse-v2", "Arm Neoverse V2", {ARM_STALLS, ARM_MISPREDICTIONS}, false, 8, arm_n2},
    {"neoverse-n3", "Arm Neoverse N3", {ARM_STALLS, ARM_FLUSH_CYCLES}, false, 5, arm_n3},
    {"neoverse-v3", "Arm Neoverse V3", {ARM_STALLS, ARM_FLUSH_CYCLES}, false, 10, arm_n3},
    {0},
};

/* Processors. */

/* By model, in family 6. */
static const struct {
    uint8_t models[12];
    const char *name, *with_sibling, *atom;
} intel_processors[] = {
    {{0x2a, 0x2d, 0x3a, 0x3e, 0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56},
     "sandybridge", "sandybridge-smt"},
    {{0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6}, "skylake", "skylake-smt"},
    {{0x7d, 0x7e, 0x6a, 0x6c, 0x8c, 0x8d, 0xa7}, "icelake"},
    {{0x8f, 0xcf, 0xad, 0xae}, "goldencove"},
    {{0x97, 0x9a, 0xb7, 0xba, 0xbf}, "goldencove", .atom = "gracemont"},
    {{0xaa, 0xac, 0xb5}, "goldencove", .atom = "crestmont"},
    {{0xbd, 0xc5, 0xc6}, "lioncove", .atom = "skymont"},
    {{0xcc, 0xd5, 0xe5}, "lioncove", .atom = "darkmont"},
    {{0x86, 0x96, 0x9c}, "tremont"},
    {{0xbe}, "gracemont", .atom = "gracemont"},
    {{0xaf, 0xb6}, "crestmont"},
    {{0xdd}, "darkmont"},
};
/* clang-format on */

#define ARROW_LAKE_H 0xc5

static const char *intel_model_name(const CoreIdentity *core)
{
    if (core->family != 6 || core->model == 0)
        return NULL;
    if (g_strcmp0(core->pmu, "cpu_lowpower") == 0)
        return core->model == ARROW_LAKE_H ? "crestmont" : NULL;
    for (size_t row = 0; row < G_N_ELEMENTS(intel_processors); row++)
        for (size_t i = 0; i < G_N_ELEMENTS(intel_processors[row].models); i++) {
            if (intel_processors[row].models[i] != core->model)
                continue;
            if (g_strcmp0(core->pmu, "cpu_atom") == 0)
                return intel_processors[row].atom;
            const char *with_sibling = intel_processors[row].with_sibling;
            return core->has_sibling_threads && with_sibling ? with_sibling
                                                             : intel_processors[row].name;
        }
    return NULL;
}

static const char *amd_model_name(const CoreIdentity *core)
{
    uint32_t series = core->model >> 4;
    bool is_zen3 = series == 0 || series == 2 || series == 4 || series == 5;
    if (core->family == 0x19 && !is_zen3)
        return "zen4";
    return core->family == 0x1a ? "zen5" : NULL;
}

static const char *arm_model_name(uint32_t midr)
{
    uint32_t implementer = midr >> 24, part = midr >> 4 & 0xfff;
    bool is_before_r0p3 = (midr >> 20 & 0xf) == 0 && (midr & 0xf) < 3;
    switch (implementer << 12 | part) {
    case 0x41d40:
        return "neoverse-v1";
    case 0x41d49:
    case 0x6dd49: /* Microsoft's */
        return is_before_r0p3 ? "neoverse-n2-r0p2" : "neoverse-n2";
    case 0x41d4f:
        return "neoverse-v2";
    case 0x41d8e:
        return "neoverse-n3";
    case 0x41d84:
        return "neoverse-v3";
    default:
        return NULL;
    }
}

const PipelineModel *pipeline_model_for(const CoreIdentity *core)
{
    if (!core->vendor)
        return pipeline_model_named(arm_model_name(core->midr));
    if (g_str_equal(core->vendor, "GenuineIntel"))
        return pipeline_model_named(intel_model_name(core));
    return g_str_equal(core->vendor, "AuthenticAMD") ? pipeline_model_named(amd_model_name(core))
                                                     : NULL;
}

const PipelineModel *pipeline_model_named(const char *name)
{
    for (const PipelineModel *model = pipeline_models; model->name; model++)
        if (g_strcmp0(model->name, name) == 0)
            return model;
    return NULL;
}

bool pipeline_shares(const PipelineModel *model, const double *counts,
                     double shares[PIPELINE_PARTS])
{
    model->formula(model->width, counts, shares);
    if (!(shares[PIPELINE_RETIRING] > 0)) /* as where a hypervisor lets the events count nothing */
        return false;
    for (int part = 0; part < PIPELINE_PARTS; part++) {
        if (!(shares[part] >= -WIDEST_SLIP && shares[part] <= 1 + WIDEST_SLIP))
            return false;
        shares[part] = CLAMP(shares[part], 0, 1);
    }
    return true;
}
