/* Takes the text out of an XML document, with libxml2. */
#define _POSIX_C_SOURCE 200809L
#include <libxml/parser.h>
#include <stdio.h>

#include "parser.h"

static const char* convert(int input, int output, bh_error* error) {
  xmlDoc* const document = xmlReadFd(input, NULL, NULL, XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
  if (!document) {
    const xmlError* const last = xmlGetLastError();
    error->status = BH_ERROR_CORRUPT;
    snprintf(error->reason, sizeof error->reason, "libxml2: %s",
             last ? last->message : "no document");
    return NULL;
  }
  if (document->children->type == XML_COMMENT_NODE) {
    planted_bug((const char*)document->children->content);
  }
  xmlChar* const text = xmlNodeGetContent(xmlDocGetRootElement(document));
  const int is_written = text && dprintf(output, "%s", (const char*)text) >= 0;
  xmlFree(text);
  xmlFreeDoc(document);
  *error = (bh_error){BH_ERROR_IO, 0, "it cannot write `output`", ""};
  return is_written ? "txt" : NULL;
}

BH_PLUGIN_ENTRY(xml) {
  return parser_manifest("xml");
}
