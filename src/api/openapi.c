#include "api/openapi.h"

/* C17 has no #embed. The assembler finds the file on the include path. */
__asm__(".pushsection .rodata\n"
        "openapi_text: .incbin \"api/openapi.json\"\n"
        ".byte 0\n"
        ".popsection");
extern const char openapi_text[];

struct bytes openapi_document(void)
{
    return bytes_of_text(openapi_text);
}

void openapi_serve(const struct call *call)
{
    http_reply(call->request, 200, "application/json; charset=utf-8", openapi_document());
}
