/* A panel for each test, style and layout, with both axes logarithmic. A test's panels share their
 * scale, so that layouts can be compared. */
#include <math.h>

#include "config.h"
#include "lib/base/compiler.h"
#include "tools/bench/output.h"

enum { COLUMNS = 3, PANEL_WIDTH = 360, PANEL_HEIGHT = 260, HEADING = 84 };

/* The frame within a panel, and the room between its sides and the outermost points. */
enum { LEFT = 64, RIGHT = PANEL_WIDTH - 14, TOP = 30, BOTTOM = PANEL_HEIGHT - 44, INSET = 22 };
enum { SIZE_LABEL_WIDTH = 48 };

/* The lines differ in more than colour, for print and for the colour-blind. */
static const struct {
    const char *legend, *colour, *dashes;
} lines[MEP_VARIANT_COUNT] = {{"with multiep", "#0072b2", "none"},
                              {"host alone", "#d55e00", "7 3"},
                              {"host, one process per core", "#666666", "2 3"},
                              {"host, in turns with multiep", "#009e73", "7 3 2 3"}};

typedef struct {
    const mep_series_t *series;
    const mep_case_t *cases;
    int count;
    double low, high; /* the ends of the scale */
} panel_t;

static void write_text(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (*text == '<' || *text == '>' || *text == '&')
            fprintf(file, "&#%d;", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, file);
    }
}

/* With the range of its samples, and no cases if it has none. */
static panel_t find_panel(const mep_series_t *series, mep_test_t test)
{
    panel_t panel = {.series = series, .low = INFINITY};

    for (const mep_case_t *at = series->cases; at < series->cases + series->case_count; at++) {
        if (at->test != test)
            continue;
        panel.cases = panel.count++ ? panel.cases : at;
        for (mep_variant_t variant = 0; variant < MEP_VARIANT_COUNT; variant++) {
            for (int i = 0; i < at->samples[variant].count; i++) {
                panel.low = fmin(panel.low, at->samples[variant].values[i]);
                panel.high = fmax(panel.high, at->samples[variant].values[i]);
            }
        }
    }
    panel.count = panel.high > 0 ? panel.count : 0;
    return panel;
}

/* 1, 2, 5, 10, 20 and so on, from 0 on; and downwards likewise. */
static double round_number(int index)
{
    int decade = (int)floor(index / 3.0);

    return (const double[]){1, 2, 5}[index - 3 * decade] * pow(10, decade);
}

static int round_number_below(double value)
{
    int index = 3 * (int)floor(log10(value));

    while (round_number(index + 1) <= value)
        index++;
    return index;
}

/* A size of 0 stands one step of 4 before a size of 1. */
static double size_scale(const mep_case_t *measured)
{
    return measured->bytes ? log2(measured->bytes) : -2;
}

static double x_of(const panel_t *panel, int index)
{
    double first = size_scale(panel->cases), last = size_scale(&panel->cases[panel->count - 1]);
    double part = last > first ? (size_scale(&panel->cases[index]) - first) / (last - first) : 0.5;

    return LEFT + INSET + part * (RIGHT - LEFT - 2 * INSET);
}

static double y_of(const panel_t *panel, double value)
{
    return BOTTOM - (BOTTOM - TOP) * log(value / panel->low) / log(panel->high / panel->low);
}

static void write_scale(FILE *file, const panel_t *panel)
{
    int first = round_number_below(panel->low), last = round_number_below(panel->high);

    for (int index = first; index <= last; index++) {
        double value = round_number(index), y = y_of(panel, value);

        if (last - first > 9 && index % 3)
            continue;
        fprintf(file,
                "<path d='M%d %.1fH%d' stroke='#e4e4e4'/>"
                "<text x='%d' y='%.1f' text-anchor='end'>%.10g</text>\n",
                LEFT, y, RIGHT, LEFT - 5, y + 4, value);
    }
}

static void write_sizes(FILE *file, const panel_t *panel)
{
    double labelled = -SIZE_LABEL_WIDTH;

    for (int i = 0; i < panel->count; i++) {
        double x = x_of(panel, i);

        if (x - labelled < SIZE_LABEL_WIDTH)
            continue;
        labelled = x;
        fprintf(file,
                "<path d='M%.1f %dv4' stroke='#999'/>"
                "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n",
                x, BOTTOM, x, BOTTOM + 16, mep_size_label(panel->cases[i].bytes).text);
    }
}

static void write_line(FILE *file, const panel_t *panel, mep_variant_t variant)
{
    fprintf(file, "<g stroke='%s' fill='%s'>\n", lines[variant].colour, lines[variant].colour);
    fprintf(file, "<polyline fill='none' stroke-width='2' stroke-dasharray='%s' points='",
            lines[variant].dashes);
    for (int i = 0; i < panel->count; i++)
        if (panel->cases[i].samples[variant].count)
            fprintf(file, " %.1f,%.1f", x_of(panel, i),
                    y_of(panel, mep_samples_spread(&panel->cases[i].samples[variant]).median));
    fputs("'/>\n", file);
    for (int i = 0; i < panel->count; i++) {
        const mep_case_t *measured = &panel->cases[i];

        if (!measured->samples[variant].count)
            continue;

        mep_spread_t spread = mep_samples_spread(&measured->samples[variant]);
        fprintf(file,
                "<path d='M%.1f %.1fV%.1f'/><circle cx='%.1f' cy='%.1f' r='2.2'>"
                "<title>%s, %s: %.4g %s</title></circle>\n",
                x_of(panel, i), y_of(panel, spread.min), y_of(panel, spread.max), x_of(panel, i),
                y_of(panel, spread.median), lines[variant].legend,
                mep_size_label(measured->bytes).text, spread.median, mep_test_unit(measured->test));
    }
    fputs("</g>\n", file);
}

static void write_panel(FILE *file, const panel_t *panel, int place)
{
    const mep_series_t *series = panel->series;
    mep_test_t test = panel->cases->test;

    fprintf(file, "<g transform='translate(%d %d)'>\n", place % COLUMNS * PANEL_WIDTH,
            HEADING + place / COLUMNS * PANEL_HEIGHT);
    fprintf(file, "<text x='%d' y='%d' font-size='13' font-weight='bold'>%s, %s, %dx%d</text>\n",
            LEFT, TOP - 9, mep_test_name(test), mep_style_name(series->style), series->layout.ranks,
            series->layout.threads);
    fprintf(file,
            "<text transform='translate(17 %d) rotate(-90)' text-anchor='middle'>%s, %s is better"
            "</text>\n<text x='%d' y='%d' text-anchor='middle'>message size</text>\n",
            (TOP + BOTTOM) / 2, mep_test_unit(test), mep_test_is_stream(test) ? "higher" : "lower",
            (LEFT + RIGHT) / 2, BOTTOM + 32);
    write_scale(file, panel);
    write_sizes(file, panel);
    fprintf(file, "<path d='M%d %dV%dH%d' fill='none' stroke='#999'/>\n", LEFT, TOP, BOTTOM, RIGHT);
    for (int variant = MEP_VARIANT_COUNT - 1; variant >= 0; variant--)
        write_line(file, panel, (mep_variant_t)variant);
    fputs("</g>\n", file);
}

/* Returns the next free place. */
static int write_test(FILE *file, const mep_bench_plan_t *plan, mep_test_t test, int place)
{
    double low = INFINITY, high = 0;

    for (int i = 0; i < plan->series_count; i++) {
        panel_t panel = find_panel(&plan->series[i], test);

        low = fmin(low, panel.low);
        high = fmax(high, panel.high);
    }
    for (int i = 0; i < plan->series_count; i++) {
        panel_t panel = find_panel(&plan->series[i], test);

        if (!panel.count)
            continue;
        panel.low = round_number(round_number_below(low));
        panel.high = round_number(round_number_below(high) + 1);
        write_panel(file, &panel, place++);
    }
    return place;
}

static void write_heading(FILE *file, const mep_bench_plan_t *plan)
{
    int x = 16;

    fputs("<text x='16' y='28' font-size='18' font-weight='bold'>multiep " PACKAGE_VERSION " on ",
          file);
    write_text(file, plan->library);
    fprintf(file,
            "</text>\n<text x='16' y='47' font-size='12'>Medians of %s%d interleaved run%s, with "
            "bars from the least to the greatest. Each panel is a test, a style, and ranks x "
            "threads.</text>\n",
            plan->failed_jobs || plan->interrupted ? "at most " : "", plan->runs,
            plan->runs == 1 ? "" : "s");
    for (mep_variant_t variant = 0; variant < MEP_VARIANT_COUNT; variant++) {
        if (!(plan->variants >> variant & 1))
            continue;
        fprintf(file,
                "<path d='M%d 68h28' stroke='%s' stroke-width='2' stroke-dasharray='%s'/>"
                "<text x='%d' y='72' font-size='12'>%s</text>\n",
                x, lines[variant].colour, lines[variant].dashes, x + 34, lines[variant].legend);
        x += 200;
    }
}

void mep_bench_write_plot(FILE *file, const mep_bench_plan_t *plan)
{
    int panels = 0;

    for (mep_test_t test = 0; test < MEP_TEST_COUNT; test++)
        for (int i = 0; i < plan->series_count; i++)
            panels += find_panel(&plan->series[i], test).count > 0;

    int width = COLUMNS * PANEL_WIDTH;
    int height = HEADING + (panels + COLUMNS - 1) / COLUMNS * PANEL_HEIGHT;
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='11' fill='#222'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            width, height, width, height);
    write_heading(file, plan);
    for (int test = 0, place = 0; test < MEP_TEST_COUNT; test++)
        place = write_test(file, plan, (mep_test_t)test, place);
    fputs("</svg>\n", file);
}
