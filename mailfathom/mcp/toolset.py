"""Which tools a server offers."""

from functools import partial

from mailfathom.api.tools import attachments, content, index, listing, searching, writing
from mailfathom.mcp.options import Options
from mailfathom.mcp.tool import Tool


def tools_for(options: Options) -> list[Tool]:
    tools = [
        Tool(searching.search_emails),
        Tool(listing.list_emails),
        Tool(listing.triage_emails),
        Tool(content.get_email_content),
        Tool(content.get_thread_overview),
        Tool(content.find_related_threads),
        Tool(listing.list_pending),
        Tool(listing.count_emails),
        Tool(listing.find_people),
        Tool(attachments.find_attachments),
        Tool(attachments.read_attachment),
        Tool(writing.prepare_reply),
        Tool(index.list_accounts),
        Tool(index.index_status),
        Tool(index.sync_index, is_read_only=False, may_reach_server=True, is_idempotent=True),
    ]
    to_source = partial(Tool, is_read_only=False, may_reach_server=True)
    if options.allow_drafts:
        tools += [
            to_source(writing.create_mail_draft),
            to_source(writing.update_mail_draft, is_destructive=True),
        ]
    if options.allow_tags:
        tools.append(to_source(writing.tag_emails, is_destructive=True))
    if options.export_folder:
        exports = writing.Exports(options.export_folder)
        tools += [
            Tool(export, is_read_only=False)
            for export in (exports.save_attachment, exports.export_emails, exports.export_gource)
        ]
    return tools
