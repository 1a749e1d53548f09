/* The sample signal, as one thread of the program sends it to another. It could merge with a
 * sample's and be lost, so it is noted as owed, and whichever signal arrives next pays the debt.
 * Async-signal-safe. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* Notes the debt and sends a reminder. Fails if the signal must be sent in the usual way. */
bool owed_signals_send(pthread_t target);
bool owed_signals_is_reminder(const siginfo_t *info);

/* If the calling thread is owed one: clears the debt, and makes `info` that of pthread_kill. */
bool owed_signals_claim(siginfo_t *info);
