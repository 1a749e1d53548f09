#pragma once

#include <pthread.h>

/* Just before a call that unlocks the mutex. */
void mutex_release(pthread_mutex_t *mutex);
