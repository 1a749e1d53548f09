/* Names a method from its assembly's metadata. */
#pragma once

#include "symbols/dotnet/metadata.h"

/* Before a type in a ReadyToRun signature: its tokens are those of another assembly. */
#define SIGNATURE_OTHER_MODULE 0x3f
#define SIGNATURE_GENERIC 0x15

/* In the form of the runtime's perf map, so that one speller serves both: "void [App]
 * Shop.Basket`1+Lid::Weigh(int32,List`1<string>)". The result's type is always "void", and those of
 * parameters have no namespace. NULL if the metadata is damaged; else the caller frees it. */
char *method_name(const Metadata *metadata, uint32_t method_row);

/* Also one of a ReadyToRun signature. */
void signature_skip_type(Cursor *signature);
