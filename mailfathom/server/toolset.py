"""Which tools a server offers."""

from mailfathom.server.options import Options
from mailfathom.server.tool import Tool
from mailfathom.server.tools import attachments, content, index, listing, searching


def tools_for(options: Options) -> list[Tool]:
    return [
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
        Tool(index.list_accounts),
        Tool(index.index_status),
        Tool(index.sync_index, may_reach_server=True),
    ]
