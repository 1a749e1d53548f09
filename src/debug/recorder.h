/* Records one run of a debugged program, as a child of GDB. It starts in a hold.
 *
 * The extension writes an order to its standard input, as a word and two numbers, and waits for the
 * answer: "ok ELAPSED_NS CPU_NS PATH" or "error MESSAGE", and a zero byte. One answer comes before
 * any order. Without orders, as when GDB is killed, it finishes the result.
 *
 *   follow PID          the program has been started, or is now this process
 *   begin               makes the result
 *   run, hold           the result's clock goes, or stands still
 *   commit              lets all so far be read
 *   end STATUS SIGNAL   finishes the result; STATUS is -1 if the program runs on */
#pragma once

#include "record/recording.h"

/* `ticket_path` is for a program that is about to be started; see wrapper.h. */
void recorder_serve(const RecordingOptions *options, const char *ticket_path);
