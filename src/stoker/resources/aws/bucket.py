"""AWS::S3::Bucket."""

from collections.abc import Iterator

from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import List, Map, String
from stoker.resources.aws.declare import PAIR
from stoker.resources.neutron.keys import entries
from stoker.resources.swift import ContainerType, header_fault

PRIVATE = ("Private", "BucketOwnerRead", "BucketOwnerFullControl")
PUBLIC = ("PublicRead", "PublicReadWrite")
PAGES = {"IndexDocument": "Web-Index", "ErrorDocument": "Web-Error"}


class Bucket(ContainerType):
    """A Swift container. A change keeps its objects, and it is deleted only if it is empty."""

    name = "AWS::S3::Bucket"
    properties = {
        "AccessControl": String(
            "AuthenticatedRead lets everyone in the project read, and PublicRead anyone. "
            "PublicReadWrite also lets any user of the cloud write. The others add nobody.",
            choices=(*PRIVATE, *PUBLIC, "AuthenticatedRead"),
        ),
        "WebsiteConfiguration": Map(
            "Its pages, for Swift's static web sites.",
            of={
                "IndexDocument": String("The object to serve for a folder."),
                "ErrorDocument": String("The suffix of the objects to serve for errors."),
            },
        ),
        "Tags": List("They become its metadata, as S3-Tag-KEY.", of=PAIR, unordered=True),
    }

    def check(self, properties: Json) -> Iterator[str]:
        given = [(tag["Key"], tag["Value"]) for tag in entries(properties.get("Tags"))]
        for pages in entries([properties.get("WebsiteConfiguration")]):
            given += pages.items()
        return filter(None, (header_fault(name, value) for name, value in given))

    def headers(self, context: Context, properties: Json) -> Json:
        pages = properties.get("WebsiteConfiguration", {})
        metadata = {PAGES[name]: page for name, page in pages.items()}
        metadata |= {f"S3-Tag-{tag['Key']}": tag["Value"] for tag in properties.get("Tags", ())}
        found = {f"X-Container-Meta-{name}": value for name, value in metadata.items()}
        if (access := properties.get("AccessControl")) in PUBLIC:
            found["X-Container-Read"] = ".r:*"
        if access == "AuthenticatedRead":
            found["X-Container-Read"] = f"{context.cloud.project_id}:*"
        if access == "PublicReadWrite":
            found["X-Container-Write"] = "*:*"  # Swift takes no anonymous writes
        return found

    def not_empty(self, name: str) -> str:
        return f"The bucket you tried to delete is not empty ({name})."
