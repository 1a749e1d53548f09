/* A simulation that times its own phases. One step in twenty is slow: which phase, and why?
 *
 *     cc -O2 -g particles.c $(pkg-config --cflags --libs dwell) -lm -o particles
 *     dwell run ./particles
 *     dwell report --view region-tree
 *     dwell report --view top-down --region reorder
 */
#include <dwell.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PARTICLES 50000
#define STEPS 200
#define STEPS_BETWEEN_SORTS 20

typedef struct {
    double place, speed;
} Particle;

static Particle particles[PARTICLES];

static int by_place(const void *left, const void *right)
{
    const Particle *a = left, *b = right;
    return (a->place > b->place) - (a->place < b->place);
}

static void reorder(void)
{
    DWELL_REGION("reorder");
    qsort(particles, PARTICLES, sizeof *particles, by_place);
}

static void push(void)
{
    DWELL_REGION("push");
    for (Particle *p = particles; p < particles + PARTICLES; p++) {
        p->speed -= 0.05 * sin(p->place);
        p->place += 0.05 * p->speed;
    }
}

static double kinetic_energy(void)
{
    DWELL_REGION("measure");
    double sum = 0;
    for (const Particle *p = particles; p < particles + PARTICLES; p++)
        sum += p->speed * p->speed / 2;
    return sum;
}

int main(void)
{
    for (int i = 0; i < PARTICLES; i++)
        particles[i].place = 3 * cos(i);
    dwell_mark("ready");
    for (int step = 0; step < STEPS; step++) {
        DWELL_REGION("step");
        if (step % STEPS_BETWEEN_SORTS == 0)
            reorder();
        push();
        dwell_counter("energy", kinetic_energy());
    }
    printf("%.1f\n", kinetic_energy());
    return 0;
}
